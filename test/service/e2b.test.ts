// E2B as a user meets it: the built command line and service, against the stand-in.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { serverForTest } from '../support/e2b/fixture';
import { noise } from '../support/files-suite';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { numbered } from '../support/sync-scenarios/rig';
import { openTerminal, viewTerminal } from '../support/terminal-view';
import { THOROUGH } from '../support/thorough';

/** Every test here ends with a search for the key and the sandboxes' tokens in all that was stored or logged. */
async function setUp(conditions = {}, files = {}) {
  const server = await serverForTest(conditions);
  const sandpiper = Sandpiper.forTest(server.environment);
  const folder = temporaryFolder(files);
  const secrets = [server.key];
  onTestFinished(async () => {
    const diagnostics = await (await sandpiper.connect()).call.diagnostics();
    const commandLine = readFileSync(`/proc/${sandpiper.servicePid}/cmdline`, 'utf8');
    await sandpiper.ok(['service', 'stop']);
    const stored = readFiles(sandpiper.home);
    expect(stored).toHaveProperty(['service.log']);
    const texts = Object.entries({ ...stored, diagnostics, commandLine });
    const leaks = texts.filter(([, text]) => secrets.some((secret) => text.includes(secret)));
    expect(leaks.map(([name]) => name)).toEqual([]);
  });
  async function boot(...flags: string[]) {
    await sandpiper.ok(['boot', '--provider', 'e2b', '--name', 'box', '--sync', folder, ...flags]);
    const machine = server.machines().at(-1)!;
    secrets.push(machine.accessToken);
    return machine;
  }
  const info = async () => (await sandpiper.json(['ls']))[0];
  return { server, sandpiper, folder, boot, info };
}

test.each([
  ['native', 'auto'],
  ['base64', 'base64'],
])('boots, runs, syncs both ways and destroys over the %s transport', async (transport, flag) => {
  const { server, sandpiper, folder, boot, info } = await setUp({ jitterMs: 10 }, { 'a/in.txt': 'hello' });
  await boot('--transport', flag);
  expect(await info()).toMatchObject({ provider: 'e2b', state: 'running', transport });
  expect(server.requests.includes('POST /files')).toBe(transport === 'native');

  const input = noise(300_000);
  const { code, bytes, stderr } = await sandpiper.run(['exec', 'box', '--', 'sh', '-c', 'cat; exit 143'], {
    input,
  });
  expect({ code, same: bytes.equals(input), stderr }).toEqual({ code: 143, same: true, stderr: '' });
  expect(await sandpiper.sh('box', 'tr a-z A-Z <a/in.txt >out.txt; env')).not.toContain(server.key);
  expect(readFiles(folder)).toEqual({ 'a/in.txt': 'hello', 'out.txt': 'HELLO' });

  await sandpiper.ok(['destroy', 'box', '--yes']);
  expect(server.machines()).toEqual([]);
});

test('falls back to base64 without the file API, and to polling without the watch', async () => {
  const missing = ['/files', '/filesystem.Filesystem/WatchDir'];
  const { folder, boot, info } = await setUp({ missing }, { 'in.txt': 'hello' });
  const machine = await boot();
  expect(await info()).toMatchObject({ transport: 'base64' });
  await machine.namespace.shell('cp workspace/in.txt workspace/out.txt');
  await expect.poll(() => readFiles(folder)['out.txt']).toBe('hello');
});

test('a first sync of 2,000 small files takes at most 20 requests', async () => {
  const { server, sandpiper, folder, boot } = await setUp();
  const machine = await boot('--no-watch');
  writeFiles(
    folder,
    numbered(2000, (index) => `package-${index % 10}/src/part-${index % 100}/file-${index}.ts`),
  );
  const before = server.requests.length;
  await sandpiper.ok(['sync', 'box']);
  expect(await machine.namespace.shell('find workspace -type f | wc -l')).toBe('2000\n');
  expect(server.requests.length - before).toBeLessThanOrEqual(20);
});

test('a terminal outlives the default time-outs, a dropped stream, a pause and the service', async () => {
  const { server, sandpiper, boot, info } = await setUp({ timeScale: 0.01 });
  const machine = await boot();
  const view = await openTerminal(await sandpiper.connect(), 'box');
  await view.type('count=0; next() { echo "step $((count += 1))"; }; next\r');
  await view.sees('step 1');
  expect(view.text()).not.toContain('login profile');

  const witness = await server.createForeign({ timeout: undefined });
  await expect.poll(() => witness.state).toBe('gone');
  await view.type('next\r');
  await view.sees('step 2');

  machine.dropStreams();
  await view.sees('Reconnected');
  await view.type('next\r');
  await view.sees('step 3');

  await sandpiper.ok(['pause', 'box']);
  expect(machine.state).toBe('paused');
  await view.type('next\r');
  await view.sees('step 4');

  await machine.expire();
  await expect.poll(info).toMatchObject({ state: 'paused' });
  expect(machine.state).toBe('paused');
  await view.type('next\r');
  await view.sees('step 5');

  await sandpiper.killService();
  const later = await viewTerminal(await sandpiper.connect(), view.id);
  await later.type('next\r');
  await later.sees('step 6');
});

test.each([
  ['a pause', ['pause', 'box'], [90], 0],
  ['a checkpoint', ['checkpoint', 'box', 'slow'], [90], 0],
  ['a checkpoint that E2B cuts short', ['checkpoint', 'box', 'slow'], [0, 90], 1],
])('%s of 90 seconds loses nothing', { timeout: 300_000 }, async (_name, args, saveSeconds, exitCode) => {
  const { server, sandpiper, boot } = await setUp({ timeScale: THOROUGH ? 1 : 0.01 });
  const machine = await boot();
  const view = await openTerminal(await sandpiper.connect(), 'box');
  await view.type('word=memory; echo disk >~/unsynced; echo "$word set"\r');
  await view.sees('memory set');

  machine.saveSeconds = [...saveSeconds];
  const { code, stderr } = await sandpiper.run(args);
  expect({ code, left: machine.saveSeconds }).toEqual({ code: exitCode, left: [] });
  if (code) expect(stderr).toMatch(/could not save the checkpoint.*was kept/);
  expect(server.snapshots.size).toBe(args[0] === 'checkpoint' && !code ? 1 : 0);
  await view.type('echo "$word and $(cat ~/unsynced)"\r');
  await view.sees('memory and disk');
});

test('a checkpoint that sets the sandbox back to an older pause undoes no local work', async () => {
  const { sandpiper, folder, boot } = await setUp({}, { 'edited.txt': 'old' });
  const machine = await boot('--allow', 'kept.example');
  await sandpiper.ok(['pause', 'box']);
  machine.savedAt! -= 60_000;
  const work = { 'edited.txt': 'new', 'added.txt': 'new' };
  writeFiles(folder, work);
  await sandpiper.ok(['resume', 'box']);
  await sandpiper.ok(['sync', 'box']);

  machine.saveSeconds = ['fails'];
  const { stderr } = await sandpiper.run(['checkpoint', 'box', 'doomed']);
  await sandpiper.run(['sync', 'box']);
  expect(readFiles(folder)).toEqual(work);
  expect(stderr).toMatch(/back at its previous pause/);
  expect(machine).toMatchObject({ state: 'running', egress: { allowOut: ['kept.example'] } });
});

test('a host that is revoked during a pause is not open when the sandbox resumes', async () => {
  const { sandpiper, boot } = await setUp();
  const machine = await boot('--allow', 'kept.example', '--allow', 'revoked.example');
  expect(machine.egress).toMatchObject({ allowOut: ['kept.example', 'revoked.example'] });
  await sandpiper.ok(['pause', 'box']);
  await sandpiper.ok(['network', 'box', '--revoke', 'revoked.example']);
  expect(machine.egress).toMatchObject({ allowOut: [] });
  await sandpiper.ok(['resume', 'box']);
  expect(machine.egress).toMatchObject({ allowOut: ['kept.example'] });
});

test.each([
  ['its files', 'rm -r workspace/*; touch workspace/.bashrc'],
  ['its workspace', 'rm -r workspace'],
])('a sandbox that resumes without %s halts sync, and can be restored', async (_name, damage) => {
  const files = numbered(21);
  const { sandpiper, folder, boot } = await setUp({}, files);
  const machine = await boot();
  await sandpiper.ok(['pause', 'box']);
  await machine.namespace.shell(damage);
  await sandpiper.ok(['resume', 'box']);

  const { code, stdout } = await sandpiper.run(['sync', 'box', '--json']);
  expect({ code, halt: JSON.parse(stdout).halt }).toMatchObject({ code: 3, halt: { deletions: 21 } });
  expect(readFiles(folder)).toMatchObject(files);

  await sandpiper.run(['sync', 'box', '--restore']);
  expect(await machine.namespace.shell('ls workspace | wc -l')).toBe('21\n');
  expect(readFiles(folder)).toMatchObject(files);
});

test('a sandbox in use is renewed, and the user hears of the cap', async () => {
  const { sandpiper, boot } = await setUp();
  const warnings: string[] = [];
  const client = await sandpiper.connect({ handlers: { warn: (message) => warnings.push(message) } });
  const machine = await boot();
  machine.startedAt -= 55 * 60_000;
  machine.endIn(60_000);
  machine.dropStreams();
  await expect.poll(() => warnings.join()).toMatch(/box: E2B pauses this sandbox in \d minutes/);
  expect(machine.endAt).toBe(machine.startedAt + 3_600_000);
  expect((await client.call.state()).sandboxes[0].expiresAt).toBe(machine.endAt);
});

test('a missing or wrong key is explained, leaves no record, and is not repeated', async () => {
  const { server, sandpiper } = await setUp();
  const boot = (E2B_API_KEY) => sandpiper.run(['boot', '--provider', 'e2b'], { env: { E2B_API_KEY } });
  expect(await boot('')).toMatchObject({ code: 1, stderr: expect.stringContaining('needs an API key') });
  const { code, stderr } = await boot(`${server.key}00`);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('does not accept') });
  expect(stderr).not.toContain(server.key);
  expect(await (await sandpiper.connect()).call.state()).toEqual({ sandboxes: [], tombstones: [] });
});
