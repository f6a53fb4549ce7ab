// What users have stored must open in every later version. Add samples; never edit one.
import { cpSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import * as container from '../../extension/providers/container/provider';
import { TEMPLATE_FORMAT } from '../../extension/providers/container/templates';
import * as daytona from '../../extension/providers/daytona/workspace';
import { UNWANTED } from '../../extension/providers/e2b/checkpoints';
import * as e2b from '../../extension/providers/e2b/workspace';
import * as ssh from '../../extension/providers/ssh/provider';
import { MANIFEST } from '../../extension/providers/v86/images';
import { RECORD } from '../../extension/providers/v86/sandbox-folder';
import { readStored } from '../../extension/sandbox/stored';
import { Sandpiper } from '../support/cli';
import { viewTerminal } from '../support/terminal-view';

const SAMPLES = path.join(import.meta.dirname, '../fixtures/stored');

test('a state folder of format 1 opens whole', async () => {
  const sandpiper = Sandpiper.forTest();
  cpSync(path.join(SAMPLES, 'home-1'), sandpiper.home, { recursive: true });
  const [sample] = await sandpiper.json(['ls']);
  expect(sample).toMatchObject({
    name: 'sample',
    state: 'stopped',
    sync: { folder: '/project' },
    checkpoints: [{ label: 'first' }],
  });
  await (await viewTerminal(await sandpiper.connect(), sample.terminals[0].id)).sees('$ echo before');
  expect((await sandpiper.json(['network', 'sample'])).allowed).toEqual(['example.com', '*.example.org']);
  expect(await sandpiper.ok(['destroy', 'gone', '--yes'])).toContain('gone already');
  expect(await sandpiper.sh('sample', 'cat file.txt ~/note')).toBe('work\nkept\n');
});

test('a template of format 1 starts a sandbox', async () => {
  const sandpiper = Sandpiper.forTest();
  cpSync(path.join(SAMPLES, 'templates-1'), path.join(sandpiper.home, 'templates'), { recursive: true });
  expect(await sandpiper.json(['template', 'ls'])).toMatchObject([{ label: 'sample', provider: 'local' }]);
  await sandpiper.ok(['boot', '--from', 'sample', '--name', 'box']);
  expect(await sandpiper.sh('box', 'cat ~/tool')).toBe('installed\n');
});

test.each(
  Object.entries({
    v86: RECORD,
    'v86-image': MANIFEST,
    container: container.FORMAT,
    'container-template': TEMPLATE_FORMAT,
    ssh: ssh.FORMAT,
    e2b: e2b.FORMAT,
    'e2b-unwanted': UNWANTED,
    daytona: daytona.FORMAT,
  }),
)("%s's file of format 1 opens whole", async (name, format) => {
  const file = path.join(SAMPLES, 'providers-1', `${name}.json`);
  const { format: _, ...fields } = JSON.parse(readFileSync(file, 'utf8'));
  expect(await readStored(file, format)).toMatchObject(fields);
});
