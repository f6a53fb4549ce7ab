// The agent as an ordinary program, uploaded through a shell on this computer. Other processors' run under qemu-user.
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { removeAgent } from '../../extension/host/gateway/agent-link';
import { connectThrough } from '../../extension/host/gateway/connect';
import { ControlShell } from '../../extension/host/gateway/control-shell';
import { RUN_FIRST_LINE } from '../../extension/host/gateway/gateway';
import { ProcessHost } from '../../extension/host/process-host';
import { negotiateCapabilities } from '../../extension/service/capabilities/negotiate';
import { AGENT_CAPABILITIES, installAgent, WITHOUT_AGENT } from '../support/agents';
import { DIST, isAlive } from '../support/cli';
import { foreignDisk } from '../support/disk-images';
import { describeFiles, outcomes, texts, write } from '../support/files-suite';
import { holding } from '../support/files-suite/sharing';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { screenOf, sh } from '../support/processes';
import { THOROUGH } from '../support/thorough';

const terminal = { columns: 80, rows: 24 };
const { signal } = new AbortController();

/** `tools` are scripts that take the place of the system's. `wrapper` runs each shell. */
function hostWith({ installation = DIST, tools = {}, wrapper = (_folder: string): string[] => [] } = {}) {
  const [home, bin] = [temporaryFolder(), temporaryFolder(tools)];
  for (const name of Object.keys(tools)) chmodSync(path.join(bin, name), 0o755);
  const [root, folder] = [path.join(home, 'work'), path.join(home, 'agent')];
  mkdirSync(root);
  const processes = new ProcessHost();
  const env = { PATH: `${bin}:${process.env.PATH}`, HOME: home };
  const gateway = {
    passesResizes: true,
    start: (script, size?) =>
      processes.start({
        argv: [...wrapper(folder), '/bin/sh', '-c', script],
        cwd: home,
        env,
        terminal: size,
      }),
  };
  const logIn = async () =>
    ControlShell.open(await gateway.start(RUN_FIRST_LINE), (words) => new Error(words));
  async function remove() {
    const controlShell = await logIn();
    await removeAgent(controlShell, folder).finally(() => controlShell.close());
  }
  onTestFinished(remove);
  async function connect(changes = {}) {
    const site = { root, folder, stages: true, shell: '/bin/sh', installation, ...changes };
    const sandbox = await connectThrough(gateway, await logIn(), site, signal);
    onTestFinished(() => sandbox.close());
    return sandbox;
  }
  return { root, folder, connect, remove };
}

const daemonOf = async (sandbox) => Number(await sh(sandbox, 'echo $PPID'));

describe.each(['x64', 'arm64', 'ia32'])('the %s agent', (processor) => {
  const host = () => hostWith({ installation: installAgent(temporaryFolder(), processor) });

  test('keeps a terminal running with nobody there, and then hands over the end of what it printed', async () => {
    const { root, connect } = host();
    const sandbox = await connect();
    const script =
      'until [ -e go ]; do sleep 0.05; done; seq 200000; touch done; read word; echo "got $word"';
    const { id } = await sandbox.spawn({ argv: ['sh', '-c', script], terminal });
    await sandbox.close();
    writeFileSync(path.join(root, 'go'), '');
    await expect.poll(() => existsSync(path.join(root, 'done'))).toBe(true);

    const attached = await (await connect()).attach(id);
    const screen = screenOf(attached);
    await screen.shows(/\n200000\r\n$/);
    attached.stdin.write('it\n');
    const [, notice, , ...lines] = (await screen.all).split('\r\n');
    expect(notice).toContain('Earlier output was dropped');
    expect(lines.splice(-3)).toEqual(['it', 'got it', '']);
    expect(lines.length).toBeGreaterThan(100_000);
    expect(lines.every((line, index) => Number(line) === 200_001 - lines.length + index)).toBe(true);
  });

  test('lets a new link take over from one that is still open, and ends with its last terminal', async () => {
    const { connect } = host();
    const first = await connect();
    const daemon = await daemonOf(first);
    const shell = await first.spawn({ argv: ['cat'], terminal });
    const command = await first.spawn({ argv: ['sleep', '600'] });
    const second = await connect();
    expect(await command.ended).toEqual({ kind: 'lost' });
    await expect.poll(() => isAlive(command.pid)).toBe(false);
    expect(await daemonOf(second)).toBe(daemon);
    (await second.attach(shell.id)).dispose();
    await second.close();
    await expect.poll(() => [isAlive(shell.pid), isAlive(daemon)]).toEqual([false, false]);
  });

  test('is private, hands a program nothing of its own, and leaves nothing when it is removed', async () => {
    const { folder, connect, remove } = host();
    const sandbox = await connect();
    const shell = await sandbox.spawn({ argv: ['cat'], terminal });
    const socket = readdirSync(folder).find((name) => name.startsWith('socket'));
    expect([folder, path.join(folder, socket)].map((name) => statSync(name).mode & 0o777)).toEqual([
      0o700, 0o600,
    ]);
    expect(await sh(sandbox, 'ls /proc/$$/fd; true')).toBe('0\n1\n2\n');
    const status = await sandbox.spawn({ argv: ['grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status'] });
    expect(await text(status.stdout)).toMatch(/^SigBlk:\t0+\nSigIgn:\t\w{8}[08]0{7}\n$/);
    const daemon = await daemonOf(sandbox);
    await remove();
    await expect
      .poll(() => [isAlive(daemon), isAlive(shell.pid), existsSync(folder)])
      .toEqual([false, false, false]);
  });

  test('reaches a server that listens only on ::1', async () => {
    const server = createServer((socket) => socket.end('hello'));
    await once(server.listen(0, '::1'), 'listening');
    onTestFinished(() => void server.close());
    expect(await text(await (await host().connect()).dial(server.address().port))).toBe('hello');
  });

  // The conformance suite has this computer's own. A named folder on an SSH host has no staging.
  if (processor === 'arm64') {
    describeFiles('without staging', async () => {
      const sandbox = await host().connect({ stages: false });
      return { files: sandbox.files, run: (script) => sh(sandbox, script) };
    });
  }
});

test('an agent is uploaded once, again if it is damaged, and a newer one finds the terminals of the older', async () => {
  const { folder, connect } = hostWith();
  const uploaded = () => readdirSync(folder).filter((name) => name.startsWith('agent-'));
  await (await connect()).close();
  const file = path.join(folder, uploaded()[0]);
  const [whole, { ctimeMs }] = [readFileSync(file), statSync(file)];
  await (await connect()).close();
  expect(statSync(file).ctimeMs).toBe(ctimeMs);
  rmSync(file);
  writeFileSync(file, whole.subarray(0, 5000), { mode: 0o700 });
  const { id, pid } = await (await connect()).spawn({ argv: ['cat'], terminal });
  expect(readFileSync(file).equals(whole)).toBe(true);

  const newer = installAgent(temporaryFolder(), process.arch, 'newer');
  // While a checkout rebuilds its image, the agent that is there serves.
  for (const installation of [newer, WITHOUT_AGENT.installation()])
    expect((await (await connect({ installation })).attach(id)).pid).toBe(pid);
  expect(uploaded()).toEqual([expect.not.stringContaining(path.basename(file))]);
});

test('nothing is run from a folder that others could write to, and the agent gets a new one', async () => {
  const { root, folder, connect, remove } = hostWith();
  const plant = () => {
    writeFiles(folder, { 'agent-planted': `#!/bin/sh\ntouch '${root}/ran'` });
    for (const name of [folder, path.join(folder, 'agent-planted')]) chmodSync(name, 0o777);
  };
  plant();
  await remove();
  plant();
  await (await connect({ installation: WITHOUT_AGENT.installation() })).close();
  expect((await connect()).lacks).toBeUndefined();
  expect([statSync(folder).mode & 0o777, readdirSync(root)]).toEqual([0o700, []]);
});

// It takes a minute of silence.
if (THOROUGH) {
  test('a terminal runs on behind a link that is open but dead', async () => {
    const { root, connect } = hostWith();
    await (await connect()).spawn({ argv: ['sh', '-c', 'seq 200000; touch done'], terminal });
    await expect.poll(() => existsSync(path.join(root, 'done')), { timeout: 150_000 }).toBe(true);
  });
}

test('an agent whose folder is gone ends by itself, with its terminals', async () => {
  const { folder, connect } = hostWith();
  const sandbox = await connect();
  const [daemon, shell] = [await daemonOf(sandbox), await sandbox.spawn({ argv: ['cat'], terminal })];
  rmSync(folder, { recursive: true });
  expect(await outcomes(sandbox.files, write('file', 'still'))).toEqual(['ok']);
  await sandbox.close();
  await expect.poll(() => [isAlive(daemon), isAlive(shell.pid)]).toEqual([false, false]);
});

test('a workspace that is removed is absent and not empty, and is followed when it is back', async () => {
  const { root, connect } = hostWith();
  const { files } = await connect();
  rmSync(root, { recursive: true });
  expect(await files.stat([''])).toEqual([{ problem: 'absent' }]);
  expect(await outcomes(files, write('a', 'a'), { op: 'mkdir', path: '' }, write('b', 'b'))).toEqual([
    'absent',
    'ok',
    'ok',
  ]);
  await files.flush();
  expect(readFiles(root)).toEqual({ b: 'b' });
});

test.each(['exFAT', 'NTFS'] as const)(
  'on %s, which has only plain renames, nothing is replaced unasked',
  async (kind) => {
    const root = foreignDisk(kind).folder;
    const { files, close } = await hostWith().connect({ root });
    const create = (name, content) => write(name, content, { guard: 'absent' });
    const move = (from, to, overwrite) => ({ op: 'move', path: from, to, overwrite });
    const [d, e] = ['d', 'e'].map((name) => ({ op: 'mkdir', path: name }));
    await files.apply([d, e, create('a', 'a'), create('b', 'b'), create('d/x', 'x'), create('e/y', 'y')]);
    expect(
      await outcomes(
        files,
        create('a', 'other'),
        move('a', 'b', false),
        move('d', 'e', false),
        move('d/x', 'd', true),
      ),
    ).toEqual(['changed', 'exists', 'exists', expect.not.stringMatching('ok')]);
    expect(readFiles(root)).toEqual({ a: 'a', b: 'b', 'd/x': 'x', 'e/y': 'y' });
    expect(await outcomes(files, move('a', 'b', true), move('d', 'e', true), move('e', 'f', false))).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
    expect(readFiles(root)).toEqual({ b: 'a', 'f/x': 'x' });
    await close();
  },
);

test("new files and folders get the user's umask", async () => {
  const sandbox = await hostWith({ wrapper: () => ['sh', '-c', 'umask 027; exec "$@"', 'sh'] }).connect();
  await sandbox.files.apply([
    write('a', ''),
    write('b', '', { guard: 'absent' }),
    { op: 'mkdir', path: 'c' },
  ]);
  expect(await sh(sandbox, 'echo $(stat -c %a a b c)')).toBe('640 640 750\n');
});

test("a file that is another user's, and so gives no lease, is still seen to be written", async () => {
  // Root may lease any file, unless it gives that up.
  const isRoot = process.getuid() === 0;
  const { connect } = hostWith({ wrapper: () => (isRoot ? ['setpriv', '--bounding-set=-lease'] : []) });
  const sandbox = await connect();
  await sh(sandbox, `: > log; chmod 666 log; ${isRoot ? '' : 'sudo -n'} chown 65534 log`);
  await holding((script) => sh(sandbox, script), '3>>log');
  expect(await sandbox.files.apply([{ op: 'probe', path: 'log' }])).toEqual([
    { problem: 'busy', program: 'sleep' },
  ]);
});

const mounted = (options: string) => (folder: string) => [
  ...['unshare', '--map-root-user', '--mount', 'sh', '-c'],
  `mkdir -p "$0" && mount -t tmpfs -o ${options},mode=700 none "$0" && exec "$@"`,
  folder,
];

test.each([
  ['another system (Darwin arm64)', { tools: { uname: '#!/bin/sh\necho Darwin arm64' } }],
  ['no agent to upload yet', { installation: WITHOUT_AGENT.installation() }],
  ['(noexec)', { wrapper: mounted('noexec') }],
  ['Read-only file system', { wrapper: mounted('ro') }],
  ['No space left', { wrapper: mounted('size=4k') }],
  ['could not be verified', { tools: { sha256sum: '#!/bin/sh\necho 0 -' } }],
  [
    'is a link',
    { wrapper: (folder) => ['sh', '-c', 'ln -sfn "$(mktemp -d "$0.XXX")" "$0"; exec "$@"', folder] },
  ],
])('base64 takes over, saying "%s"', async (reason, settings) => {
  const sandbox = await hostWith(settings).connect();
  const request = { declared: AGENT_CAPABILITIES, disabled: [], transport: 'auto', signal } as const;
  const { transport, transportReason, capabilities, files, close } = await negotiateCapabilities(
    sandbox,
    request,
  );
  onTestFinished(close);
  expect([transport, transportReason]).toEqual(['base64', expect.stringContaining(reason)]);
  expect(capabilities.persistentTerminals).toEqual({
    available: false,
    reason: expect.stringContaining(reason),
  });
  await files.apply([write('file', 'text')]);
  expect(await texts(files, ['file'])).toEqual(['text']);
});
