import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createSshProvider } from '../../../../extension/providers/ssh/provider';
import { WITHOUT_AGENT } from '../../../support/agents';
import { isAlive } from '../../../support/cli';
import { noise } from '../../../support/files-suite';
import { readFiles, temporaryFolder } from '../../../support/folders';
import { planned } from '../../../support/planned';
import { run, screenOf, sh } from '../../../support/processes';
import { startSshd } from '../../../support/sshd';

const terminal = { columns: 80, rows: 24 };
/** The link's own shell takes the one session, so the agent's link, or else every command, logs in by itself. */
const UNSHARED = 'MaxSessions 1';

async function setUp({ options = {}, answers = [], variables = {}, context = {}, ...settings } = {}) {
  const sshd = await startSshd(settings);
  onTestFinished(sshd.dispose);
  const ask = vi.fn(async (_question) => answers.shift());
  const environment = () => ({ ...sshd.environment, ...variables });
  return {
    sshd,
    ask,
    ...planned(createSshProvider, { host: 'direct', ...options }, { environment, ask, ...context }),
  };
}

async function linked(settings = {}) {
  const setup = await setUp(settings);
  await setup.create();
  return { ...setup, sandbox: await setup.connect() };
}

describe('options', () => {
  const offline = (options = {}) => planned(createSshProvider, options, { environment: () => ({}) });

  it.each([
    '-oProxyCommand=x',
    'me@-x',
    'ssh://-x',
    'a;b',
    '$(x)',
    '`x`',
    'a b',
    "a'b",
    'a\nb',
    'a|b@c',
    '%h',
  ])('refuses the host %j', (host) =>
    expect(() => offline({ host })).toThrow(expect.objectContaining({ code: 'usage' })),
  );

  it.each(['box', 'openshell-a.default', 'me@corp.test@10.0.0.1', 'ssh://me@[::1]:2222', 'ssh://box:22'])(
    'takes the host %j',
    (host) => expect(offline({ host }).ref.options.host).toBe(host),
  );

  it('has traits without a host, and asks for one on creating', async () => {
    const { provider, ref, create } = offline();
    expect((await provider.traits(ref.options)).isolated).toBe(true);
    await expect(create()).rejects.toMatchObject({
      code: 'usage',
      message: expect.stringContaining('--host'),
    });
  });

  it.each(['localhost', 'me@127.0.0.1', 'ssh://[::1]:22'])('does not call %s isolated', async (host) => {
    const { provider, ref } = offline({ host });
    expect((await provider.traits(ref.options)).isolated).toBe(false);
  });

  it('says so when ssh is not installed', async () => {
    await expect(offline({ host: 'box' }).create()).rejects.toThrow('Install OpenSSH');
  });
});

describe('folders', () => {
  it('leaves nothing on the host, and follows no link out of its own folder', async () => {
    const { sshd, provider, ref, sandbox } = await linked();
    const outside = temporaryFolder({ kept: 'kept' });
    await sh(sandbox, `ln -s ${outside} link; mkdir -p locked/in; chmod 500 locked`);
    await provider.destroy(ref);
    expect(readdirSync(sshd.home).sort()).toEqual(['.bashrc', '.profile']);
    expect(readFiles(outside)).toEqual({ kept: 'kept' });
  });

  it('takes a named folder as data, and only detaches from it', async () => {
    const name = `-a b'; $(touch ran)`;
    const { sshd, provider, ref, sandbox } = await linked({ options: { folder: `~/${name}` } });
    await sh(sandbox, 'printf work > file');
    await provider.destroy(ref);
    expect(await provider.find(ref)).toEqual([]);
    expect(readFiles(path.join(sshd.home, name))).toEqual({ file: 'work' });
    expect(readdirSync(sshd.home).sort()).toEqual([name, '.bashrc', '.profile']);
  });

  it('refuses the whole home folder', async () => {
    const { create } = await setUp({ options: { folder: '~' } });
    await expect(create()).rejects.toMatchObject({ code: 'usage' });
  });

  it('proves no absence while the host or its home folder is out of reach', async () => {
    const { sshd, provider, ref, create } = await setUp();
    await create();
    renameSync(sshd.home, `${sshd.home}-unmounted`);
    await expect(provider.find(ref)).rejects.toThrow('~/.sandpiper');
    sshd.reachable = false;
    await expect(provider.find(ref)).rejects.toMatchObject({ code: 'unavailable' });
  });

  it('owes nothing after a boot that never reached the host', async () => {
    const { sshd, provider, ref, create } = await setUp();
    sshd.reachable = false;
    await expect(create()).rejects.toThrow('"ssh direct"');
    expect(await provider.find(ref)).toEqual([]);
  });
});

describe('questions', () => {
  it('asks about an unknown host key, and for a passphrase until it is right, and then no more', async () => {
    const answers = ['yes', 'wrong', 'right $one'];
    const { sshd, ask, sandbox } = await linked({
      known: false,
      passphrase: answers[2],
      server: UNSHARED,
      context: WITHOUT_AGENT,
      answers,
    });
    expect(await Promise.all([sh(sandbox, 'echo 1'), sh(sandbox, 'echo 2')])).toEqual(['1\n', '2\n']);
    expect(sshd.logins).toBe(5);
    const passphrase = [{ message: expect.stringContaining('passphrase'), secret: true }];
    expect(ask.mock.calls).toEqual([
      [{ message: expect.stringContaining('fingerprint is SHA256:'), choices: ['yes', 'no'] }],
      passphrase,
      passphrase,
    ]);
  });

  it.each([
    ['a host key', { known: false, answers: ['no'] }],
    ['a passphrase', { passphrase: 'never given' }],
  ])('makes nothing when the question about %s is declined', async (_what, settings) => {
    const { sshd, ask, create } = await setUp(settings);
    await expect(create()).rejects.toMatchObject({ code: 'needs-key' });
    expect(ask).toHaveBeenCalledOnce();
    expect(existsSync(path.join(sshd.home, '.sandpiper'))).toBe(false);
  });

  it('stops at a host key that has changed, without asking', async () => {
    const { sshd, ask, create } = await setUp();
    const other = readFileSync(path.join(sshd.folder, 'user.pub'));
    writeFileSync(path.join(sshd.folder, 'known_hosts'), `test-host ${other}`);
    await expect(create()).rejects.toThrow('Host key verification failed');
    expect(ask).not.toHaveBeenCalled();
  });
});

describe.each([
  ['through the agent', {}],
  ['without the agent', WITHOUT_AGENT],
])('a link %s', (_how, context) => {
  it("shares one login, reads the profile unseen, and overrides the configuration's own command", async () => {
    const { sshd, sandbox } = await linked({ context, client: 'RemoteCommand false\nRequestTTY force' });
    const { stdout, stderr } = await run(sandbox, ['sh', '-c', 'echo $FROM_PROFILE']);
    expect([String(stdout), String(stderr)]).toEqual(['yes\n', '']);
    expect(sshd.logins).toBe(2);
  });

  it('does not forward the agent, although the configuration asks for it', async () => {
    const socket = path.join(temporaryFolder(), 'agent');
    const started = execFileSync('ssh-agent', ['-s', '-a', socket], { encoding: 'utf8' });
    onTestFinished(() => void process.kill(Number(/SSH_AGENT_PID=(\d+)/.exec(started)[1])));
    const { sandbox } = await linked({
      context,
      client: 'ForwardAgent yes',
      variables: { SSH_AUTH_SOCK: socket },
    });
    // The launcher drops the variable, so it is looked for in the shell that sshd started.
    const first = await sh(sandbox, 'cat /proc/$PPID/environ');
    expect(first).toContain('SSH_CONNECTION=');
    expect(first).not.toContain('SSH_AUTH_SOCK=');
  });

  it('gives a terminal long arguments and control characters as they are, and has no escape key', async () => {
    const { sandbox } = await linked({ context, server: UNSHARED });
    const value = `\x03\r\x7f\x16ぁ${'x'.repeat(10_000)}`;
    const argv = ['sh', '-c', 'printf %s "$1" > argument; head -n 2 > typed', 'sh', value];
    const process = await sandbox.spawn({ argv, terminal });
    process.stdin.write('\r~.\r');
    expect(await process.ended).toEqual({ kind: 'exit', code: 0 });
    expect(readFiles(sandbox.root)).toEqual({ argument: value, typed: '\n~.\n' });
  });

  it('reads the profile anew for each command', async () => {
    const { sshd, sandbox } = await linked({ context });
    writeFileSync(path.join(sshd.home, '.profile'), 'export INSTALLED=since');
    expect(await sh(sandbox, 'echo $INSTALLED')).toBe('since\n');
  });

  it('ends a process whose start is cancelled on the way', async () => {
    const { sshd, sandbox } = await linked({ context });
    const [pidFile, go] = ['pid', 'go'].map((name) => path.join(sshd.home, name));
    writeFileSync(
      path.join(sshd.home, '.profile'),
      `echo $$ > ${pidFile}; until [ -e ${go} ]; do sleep 0.1; done`,
    );
    const cancel = new AbortController();
    const start = sandbox.spawn({ argv: ['sleep', '600'], signal: cancel.signal });
    await expect.poll(() => readFileSync(pidFile, 'utf8')).toMatch(/\d\n/);
    cancel.abort();
    await expect(start).rejects.toMatchObject({ code: 'cancelled' });
    mkdirSync(go);
    await expect.poll(() => isAlive(Number(readFileSync(pidFile)))).toBe(false);
  });
});

describe('without the agent, a link', () => {
  const context = WITHOUT_AGENT;

  it('reports a signal that nobody asked for as a shell would', async () => {
    const { sandbox } = await linked({ context });
    const { end, stderr } = await run(sandbox, ['sh', '-c', 'kill -KILL $$']);
    expect([end, String(stderr)]).toEqual([{ kind: 'exit', code: 137 }, '']);
  });

  it("loses only that process when a command's own login is cut", async () => {
    const { sshd, sandbox } = await linked({ context, server: UNSHARED });
    const process = await sandbox.spawn({ argv: ['sleep', '600'] });
    [...sshd.connections].at(-1).destroy();
    expect(await process.ended).toEqual({ kind: 'lost' });
    await expect.poll(() => isAlive(process.pid)).toBe(false);
    expect(await sh(sandbox, 'echo still')).toBe('still\n');
  });
});

describe.each([
  ['one login', ''],
  ['a login for each command', UNSHARED],
])('without the agent, over %s', (_how, server) => {
  it('ends processes as lost when it is cut, and leaves none running', async () => {
    const { sshd, sandbox } = await linked({ server, context: WITHOUT_AGENT });
    const argv = ['sleep', '600'];
    const processes = await Promise.all([sandbox.spawn({ argv }), sandbox.spawn({ argv, terminal })]);
    await sh(sandbox, 'true');
    sshd.cut();
    for (const process of processes) {
      expect(await process.ended).toEqual({ kind: 'lost' });
      await screenOf(process).all;
      await expect.poll(() => isAlive(process.pid)).toBe(false);
    }
    expect(sandbox.closed.reason).toMatchObject({ code: 'unavailable' });
  });

  it('reaches a port, passes on the end of its input, and says when one refuses', async () => {
    const { sandbox } = await linked({ server, context: WITHOUT_AGENT });
    const echo = createServer({ allowHalfOpen: true }, async (socket) =>
      socket.end(await buffer(socket.iterator({ destroyOnReturn: false }))),
    );
    await once(echo.listen(0, '127.0.0.1'), 'listening');
    const { port } = echo.address();
    const sent = noise(300_000);
    const connection = await sandbox.dial(port);
    expect((await buffer(connection.end(sent))).equals(sent)).toBe(true);
    await once(echo.close(), 'close');
    await expect(sandbox.dial(port)).rejects.toMatchObject({ code: 'unavailable' });
  });
});
