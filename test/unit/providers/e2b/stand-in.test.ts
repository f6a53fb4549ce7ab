// The other tests prove something only if the stand-in punishes the SDK's defaults as E2B does.
import { readlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Sandbox } from 'e2b';
import { expect, test } from 'vitest';
import { serverForTest } from '../../../support/e2b/fixture';
import { noise } from '../../../support/files-suite';
import { temporaryFolder } from '../../../support/folders';

async function plainSandbox(conditions = {}, options = {}) {
  const server = await serverForTest(conditions);
  const { E2B_API_KEY: apiKey, E2B_API_URL: apiUrl, E2B_SANDBOX_URL: sandboxUrl } = server.environment;
  const sandbox = await Sandbox.create({ apiKey, apiUrl, sandboxUrl, debug: false, ...options });
  const [machine] = server.machines();
  return { server, sandbox, machine, shell: (script: string) => machine.namespace.shell(script) };
}

test("a sandbox has namespaces of its own, and none of the test's files", async () => {
  const { shell } = await plainSandbox();
  for (const link of ['mnt', 'pid', 'net'].map((kind) => `/proc/self/ns/${kind}`)) {
    expect((await shell(`readlink ${link}`)).trim()).not.toBe(readlinkSync(link));
  }
  await expect(shell(`ls ${temporaryFolder()}`)).rejects.toThrow('No such file');
});

test('a sandbox is destroyed at its default time-out', async () => {
  const { machine, sandbox } = await plainSandbox({ timeScale: 0.001 });
  await expect.poll(() => machine.state).toBe('gone');
  await expect(sandbox.commands.run('true')).rejects.toMatchObject({ name: 'SandboxNotRunningError' });
});

test('a terminal is killed at its default time-out, also when detached', async () => {
  const { sandbox } = await plainSandbox({ timeScale: 0.02 }, { timeoutMs: 600_000 });
  await (await sandbox.pty.create({ cols: 80, rows: 24, onData() {} })).disconnect();
  await expect.poll(() => sandbox.commands.list()).toEqual([]);
});

test('connecting wakes a paused sandbox, and setting a time-out can shorten it', async () => {
  const { sandbox, machine } = await plainSandbox();
  await sandbox.pause();
  await sandbox.connect();
  expect(machine.state).toBe('running');
  await sandbox.setTimeout(100_000);
  expect(machine.endAt).toBeLessThanOrEqual(Date.now() + 100_000);
});

test('a process is not found by its tag behind one with another tag', async () => {
  const { rpc } = (await plainSandbox()).sandbox.commands;
  for (const tag of ['first', 'second']) {
    const events = rpc.start({ process: { cmd: 'cat' }, tag });
    await events[Symbol.asyncIterator]().next();
  }
  const closeInput = (value) => rpc.closeStdin({ process: { selector: { case: 'tag', value } } });
  await expect(closeInput('second')).rejects.toThrow('not found');
  await closeInput('first');
});

test('a pause that is cut short loses all since the last one, or the whole sandbox', async () => {
  const { sandbox, machine, shell } = await plainSandbox();
  await shell('touch old');
  await sandbox.pause();
  await sandbox.connect();
  await shell('touch new');
  machine.saveSeconds = [90];
  await expect(sandbox.pause({ requestTimeoutMs: 500 })).rejects.toThrow();
  await expect.poll(() => shell('ls')).toBe('old\n');

  const young = await plainSandbox({ timeScale: 0.005 }, { timeoutMs: 600_000 });
  young.machine.saveSeconds = [90];
  await expect(young.sandbox.pause()).rejects.toThrow('Error pausing');
  expect(young.machine.state).toBe('gone');
});

test('concurrent input is reordered, and a stream of it is not', async () => {
  const { sandbox, server } = await plainSandbox();
  const command = await sandbox.commands.run('cat', { background: true, stdin: true });
  const keys = 'abcdefghij';
  server.conditions.jitterMs = 200;
  await Promise.all([...keys].map((key) => command.sendStdin(key)));
  const input = sandbox.commands.streamInput(command.pid);
  for (const key of keys) await input.send(key);
  await input.close();
  await command.closeStdin();
  const echoed = (await command.wait()).stdout.slice(-20);
  expect([...echoed.slice(0, 10)].sort().join('')).toBe(keys);
  expect(echoed.slice(0, 10)).not.toBe(keys);
  expect(echoed.slice(10)).toBe(keys);
});

test('output that nobody watches is lost, and a kill leaves descendants', async () => {
  const { sandbox, shell } = await plainSandbox();
  const script = 'sleep 600 & echo $! >child; read; echo unseen; touch said; read; echo seen; wait';
  const first = await sandbox.commands.run(script, { background: true, stdin: true });
  await first.disconnect();
  await sandbox.commands.sendStdin(first.pid, '\n');
  await shell('until [ -e said ]; do sleep 0.1; done');
  const second = await sandbox.commands.connect(first.pid);
  await second.sendStdin('\n');
  await expect.poll(() => second.stdout).toBe('seen\n');
  await second.kill();
  await expect(second.wait()).rejects.toMatchObject({ exitCode: -1 });
  expect(await shell('cat /proc/$(cat child)/comm')).toBe('sleep\n');
});

test('a write goes through links and in place, and a batch garbles names', async () => {
  const { sandbox, shell } = await plainSandbox();
  await shell('touch target; ln target twin; ln -s target link');
  await sandbox.files.write('link', 'text');
  expect(await sandbox.files.read('twin')).toBe('text');
  await sandbox.files.write(['new/a"b', 'new/c'].map((path) => ({ path, data: '' })));
  expect(await shell('ls new')).toBe('a%22b\nc\n');
});

test('a connection serves the next request after an upload that filled the disk', async () => {
  const { server, machine } = await plainSandbox({ diskBytes: 2 ** 20 });
  const body = gzipSync(noise(2 ** 23));
  const head = (request, ...headers) =>
    [`${request} HTTP/1.1`, 'host: envd', `e2b-sandbox-id: ${machine.id}`, ...headers, '\r\n'].join('\r\n');
  const socket = connect(Number(new URL(server.environment.E2B_SANDBOX_URL).port), '127.0.0.1');
  socket.write(
    head(
      'POST /files?path=big',
      `x-access-token: ${machine.accessToken}`,
      'content-type: application/octet-stream',
      'content-encoding: gzip',
      `content-length: ${body.length}`,
    ),
  );
  socket.write(body);
  socket.write(head('GET /health', 'connection: close'));
  expect((await text(socket)).match(/(?<=HTTP\/1.1 )\d+/g)).toEqual(['502', '204']);
});
