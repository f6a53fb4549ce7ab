// Daytona as a user meets it: the built command line and service, against the stand-in.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { startDaytonaServer } from '../support/daytona/server';
import { noise } from '../support/files-suite';
import { readFiles, temporaryFolder } from '../support/folders';
import { openTerminal } from '../support/terminal-view';

test('boots, runs, syncs by polling, pauses and destroys, and stores its key nowhere', async () => {
  const server = await startDaytonaServer({ lifespanMinutes: 150 });
  onTestFinished(() => server.close());
  const sandpiper = Sandpiper.forTest(server.environment);
  const folder = temporaryFolder({ 'in.txt': 'hello' });
  const listed = async () => (await sandpiper.json(['ls']))[0];

  const warnings: string[] = [];
  const client = await sandpiper.connect({ handlers: { warn: (message) => warnings.push(message) } });
  await sandpiper.ok(['boot', '--provider', 'daytona', '--name', 'box', '--sync', folder]);
  const [machine] = server.plane.machines;
  expect(await listed()).toMatchObject({ provider: 'daytona', state: 'running', transport: 'native' });
  await expect.poll(() => warnings.join()).toMatch(/box: Daytona deletes this sandbox in 2 hours/);

  const input = noise(200_000);
  const script = 'cat; env >&2; tr a-z A-Z < in.txt > out.txt; exit 143';
  const { code, bytes, stderr } = await sandpiper.run(['exec', 'box', '--', 'sh', '-c', script], { input });
  expect({ code, same: bytes.equals(input) }).toEqual({ code: 143, same: true });
  expect(readFiles(folder)).toEqual({ 'in.txt': 'hello', 'out.txt': 'HELLO' });

  const slow = await sandpiper.run(['exec', 'box', '--timeout', '1', '--', 'sleep', '600']);
  expect(slow).toMatchObject({ code: 124, stderr: 'sandpiper: timed out after 1 s\n' });

  const view = await openTerminal(client, 'box');
  expect(view.text()).not.toMatch(/login profile|SANDPIPER/);
  await view.type('word=same; (sleep 1; echo unannounced > late.txt) &\r');
  await expect.poll(() => readFiles(folder)['late.txt']).toBe('unannounced\n');
  machine.toolbox.dropSockets();
  await view.sees('Reconnected');
  await view.type('echo "$word shell"\r');
  await view.sees('same shell');

  await sandpiper.ok(['pause', 'box']);
  expect([machine.state, (await listed()).state]).toEqual(['stopped', 'stopped']);
  await view.hears('interrupted');
  await sandpiper.ok(['resume', 'box']);
  await view.sees('This is a new one');
  await view.type('echo "${word-new} $(cat out.txt)"\r');
  await view.sees('new HELLO');

  const seen = {
    stderr,
    ...readFiles(sandpiper.home),
    diagnostics: await client.call.diagnostics(),
    commandLine: readFileSync(`/proc/${sandpiper.servicePid}/cmdline`, 'utf8'),
  };
  await sandpiper.ok(['destroy', 'box', '--yes']);
  expect(server.plane.machines).toEqual([]);

  await sandpiper.ok(['service', 'stop']);
  const texts = [...Object.entries(seen), ...Object.entries(readFiles(sandpiper.home))];
  expect(seen).toMatchObject({ 'service.log': expect.any(String), stderr: expect.stringContaining('HOME=') });
  expect(texts.filter(([, text]) => text.includes(server.key)).map(([name]) => name)).toEqual([]);
}, 400_000);
