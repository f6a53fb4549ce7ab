import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { LOCAL_AND_V86 } from '../support/thorough';

const PRIVATE = 'words that only the first workspace holds';

const INSTALLS = {
  local: { folder: '~/tools', more: 'true', check: 'true' },
  v86: {
    folder: '/usr/local/bin',
    // A deleted file, and a folder that was replaced, are marks in the overlay and not files.
    more: 'rm /usr/bin/nano; rm -r /usr/share/base-files; mkdir /usr/share/base-files',
    check: '! [ -e /usr/bin/nano ] && [ -z "$(ls /usr/share/base-files)" ]',
  },
};

let sandpiper;
beforeAll(() => void (sandpiper = new Sandpiper().warmed()));
afterAll(() => sandpiper.dispose());

test.each(LOCAL_AND_V86)('%s: a template carries tools to another folder, and no workspace', async (id) => {
  const { folder, more, check } = INSTALLS[id];
  await sandpiper.ok([
    'boot',
    '--provider',
    id,
    '--name',
    'first',
    '--sync',
    temporaryFolder({ a: PRIVATE }),
  ]);
  await sandpiper.sh(
    'first',
    `mkdir -p ${folder} ~/.cache; echo 'echo hello' > ${folder}/greet; chmod +x ${folder}/greet
     ln -s greet ${folder}/link; echo cached > ~/.cache/entry; ${more}`,
  );
  expect(await sandpiper.ok(['template', 'save', 'first', 'tools'])).toContain('Saved template "tools"');
  expect(await sandpiper.sh('first', 'cat a')).toBe(PRIVATE);
  expect(spawnSync('grep', ['-rqaF', PRIVATE, path.join(sandpiper.home, 'templates')]).status).toBe(1);

  // It outlives its sandbox and the service.
  await sandpiper.ok(['destroy', 'first', '--force']);
  await sandpiper.ok(['service', 'stop']);
  expect(await sandpiper.json(['template', 'ls'])).toMatchObject([
    { label: 'tools', provider: id, source: 'first' },
  ]);
  await sandpiper.ok(['boot', '--from', 'Tools', '--name', 'second', '--sync', temporaryFolder({ b: '' })]);
  await sandpiper.ok(['template', 'rm', 'tools']);
  expect(readdirSync(path.join(sandpiper.home, 'templates'))).toEqual([]);
  expect(
    await sandpiper.sh('second', `sh ${folder}/link; cat ~/.cache/entry; ls -A; hostname; ${check}`),
  ).toBe('hello\ncached\nb\nsecond\n');
  await sandpiper.ok(['destroy', 'second', '--force']);
});

describe('with a template of a local sandbox', () => {
  const refusal = async (args) => {
    const { code, stderr } = await sandpiper.run(args);
    return `${code} ${stderr}`;
  };

  beforeAll(async () => {
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
    await sandpiper.sh('box', 'echo one > ~/version');
    await sandpiper.ok(['template', 'save', 'box', 'base']);
  });

  test('a label is replaced only when that is asked for', async () => {
    const version = () =>
      sandpiper.ok(['run', '--from', 'base', '--sync', temporaryFolder(), '--', 'sh', '-c', 'cat ~/version']);
    await sandpiper.sh('box', 'echo two > ~/version');
    expect(await refusal(['template', 'save', 'box', 'BASE'])).toMatch(/^1 .*already/);
    expect(await version()).toBe('one\n');
    await sandpiper.ok(['template', 'save', 'box', 'base', '--force']);
    expect(await version()).toBe('two\n');
    expect(readdirSync(path.join(sandpiper.home, 'templates'))).toHaveLength(1);
  });

  test('what cannot work is refused, with the cause', async () => {
    expect(await refusal(['template', 'save', 'box', '../up'])).toMatch(/^2 .*cannot be a template's label/);
    expect(await refusal(['boot', '--from', 'other'])).toMatch(/^1 .*no template "other". There is: base/);
    expect(await refusal(['boot', '--from', 'base', '--provider', 'v86'])).toMatch(/^2 .*provider "local"/);
    expect(await refusal(['boot', '--from', 'base', '--name', 'box'])).toMatch(/^1 .*other options/);
    expect(await refusal(['boot', '--from', 'base', '-o', 'isolate=false'])).toMatch(/^1 .*not be isolated/);
    expect((await sandpiper.json(['ls'])).map(({ name }) => name)).toEqual(['box']);
  });

  test('a save that was killed leaves nothing, and a damaged template can be removed', async () => {
    await sandpiper.ok(['service', 'stop']);
    const folderOf = (label) => path.join(sandpiper.home, 'templates', `${label}@${crypto.randomUUID()}`);
    const [half, broken] = [folderOf('half'), folderOf('broken')];
    for (const folder of [half, broken]) mkdirSync(path.join(folder, 'provider'), { recursive: true });
    writeFileSync(path.join(broken, 'template.json'), '{');
    const labels = async () => (await sandpiper.json(['template', 'ls'])).map(({ label }) => label);
    expect(await labels()).toEqual(['base', 'broken']);
    expect(await refusal(['boot', '--from', 'broken'])).toMatch(/^1 .*template.json is damaged/);
    await sandpiper.ok(['template', 'rm', 'broken']);
    expect(readdirSync(path.join(sandpiper.home, 'templates'))).toHaveLength(1);
  });
});
