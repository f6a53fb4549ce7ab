import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { daytonaForTest } from '../../../support/daytona/fixture';
import { noise, outcomes, write } from '../../../support/files-suite';
import { isAlive, run, screenOf, sh } from '../../../support/processes';

const terminal = { columns: 80, rows: 24 };

async function connected(conditions = {}) {
  const account = await daytonaForTest(conditions);
  const made = await account.create();
  return { ...account, ...made, sandbox: await made.connect() };
}

describe('commands', () => {
  test("get the login profile's PATH, and none of the snapshot's credentials", async () => {
    const { create } = await daytonaForTest({ snapshotEnvironment: { NPM_TOKEN: 'hidden', COLOUR: 'blue' } });
    const { machine, connect } = await create();
    await machine.namespace.shell(`echo 'PATH=/opt/tools:$PATH' > .profile`);
    const sandbox = await connect();
    const script = 'printf %s "${PATH%%:*} $COLOUR ${NPM_TOKEN-unset} $(env | grep -c SANDPIPER)"';
    expect(await sh(sandbox, script)).toBe('/opt/tools blue unset 0');
    expect(await sh(sandbox, script, { terminal })).toBe('/opt/tools blue unset 0');
  });

  test("keep the snapshot's own PATH, which the login profile drops", async () => {
    const { create } = await daytonaForTest({
      snapshotEnvironment: { PATH: '/home/user/nvm:/usr/bin:/bin' },
    });
    const { machine, connect } = await create();
    await machine.namespace.shell(
      `mkdir nvm; ln -s /bin/echo nvm/python3; echo 'PATH=/opt/tools:$PATH' > .profile`,
    );
    const sandbox = await connect();
    for (const options of [{}, { terminal }]) {
      expect(await sh(sandbox, 'python3 -n "${PATH%%:*}"', options)).toBe('/opt/tools');
    }
  });

  test('one hears SIGINT, and may have a line longer than a request or a header takes', async () => {
    const { sandbox } = await connected();
    const process = await sandbox.spawn({ argv: ['sleep', '600'] });
    await process.signal('SIGINT');
    expect(await process.ended).toEqual({ kind: 'signal', number: 2 });

    const argv = ['sh', '-c', 'printf %s "$*" | wc -c', 'sh', 'a'.repeat(100_000), "'".repeat(50_000)];
    expect(String((await run(sandbox, argv)).stdout)).toBe('150001\n');
    expect(String((await run(sandbox, argv, { terminal })).stdout)).toBe('150001\r\n');
  });

  test('the exit is told while a descendant holds the output, which follows', async () => {
    const { sandbox } = await connected();
    const script = '(until [ -e go ]; do sleep 0.1; done; echo late) & exit 3';
    const process = await sandbox.spawn({ argv: ['sh', '-c', script] });
    expect(await process.ended).toEqual({ kind: 'exit', code: 3 });
    await sh(sandbox, 'touch go');
    expect(await text(process.stdout)).toBe('late\n');
  });

  test('a start whose answer is lost is not repeated, and the next link ends it', async () => {
    const { server, sandbox, machine, connect } = await connected();
    server.trouble(/execute/, { status: 502, times: 1, arrives: true });
    await expect(sh(sandbox, 'echo $$ >> started; exec sleep 600')).rejects.toMatchObject({
      code: 'unavailable',
    });
    expect(sandbox.closed.aborted).toBe(true);
    const started = await machine.namespace.shell('until cat workspace/started; do sleep 0.1; done 2>&-');
    expect(started).toMatch(/^\d+\n$/);
    const next = await connect();
    await expect.poll(() => isAlive(next, Number(started))).toBe(false);
  });

  test('a pid that has since become another program is left alone, and nothing stays in /tmp', async () => {
    const { ref, sandbox, machine, connect } = await connected();
    const bystander = await sandbox.spawn({ argv: ['sleep', '600'], terminal });
    await sandbox.close();
    const leftOver = 'mkdir -p "$1" && cd "$1" && echo $2 > pid && echo $2 > supervisor';
    await machine.namespace.shell(leftOver, `/tmp/.sandpiper-${ref.identity}/old`, String(bystander.pid));
    const next = await connect();
    expect(await isAlive(next, bystander.pid)).toBe(true);
    await next.close();
    expect(await machine.namespace.shell('ls -A /tmp')).toBe('');
  });

  test('a stop from outside closes the link, and says so', async () => {
    const { sandbox, machine } = await connected();
    await machine.stop();
    await expect(sh(sandbox, 'true')).rejects.toThrow(/not running at Daytona.*Resume it/);
    expect(sandbox.closed.aborted).toBe(true);
  });
});

describe("the proxy's own failures", () => {
  const failures = [
    { status: 400, message: 'bad request: failed to get sandbox public status: 503' },
    { status: 400, message: 'bad request: failed to get runner info: 503' },
    { status: 401, message: 'unauthorized: authentication failed: Bearer token validation error: 503' },
  ];

  test('are ridden out by commands, which run once, and by terminals', async () => {
    const { server, sandbox } = await connected();
    for (const failure of failures) {
      for (const route of [/execute/, /pty$/, /connect$/]) server.trouble(route, { ...failure, times: 1 });
      await sh(sandbox, 'printf . >> runs');
      await sh(sandbox, 'printf . >> runs', { terminal });
    }
    expect(await sh(sandbox, 'cat runs')).toBe('......');
  });

  test('close the link when they last, without blaming the key or calling the sandbox stopped', async () => {
    const { server, sandbox } = await connected();
    server.trouble(/toolbox/, failures[2]);
    await expect(sh(sandbox, 'true')).rejects.toThrow(/proxy could not look/);
    expect(sandbox.closed.reason).toMatchObject({ code: 'unavailable' });
  });

  test('include its answer for a deleted sandbox, which does not ask for another key', async () => {
    const { sandbox, machine } = await connected();
    await machine.destroy();
    await expect(sh(sandbox, 'true')).rejects.toThrow(/was deleted/);
    expect(sandbox.closed.reason).toMatchObject({ code: 'unavailable' });
  });
});

test.each([
  ['that has its start-up file', 'touch .zshrc'],
  ['that greets a new user with a menu', 'true'],
  ['whose start-up file asks a question', `echo 'read -k 1 "?Update? [Y/n] "' > .zshrc`],
])('commands, terminals and uploads work under a zsh %s', async (_name, arrange) => {
  const { sandbox, machine } = await connected({ shell: '/usr/bin/zsh' });
  await machine.namespace.shell(`${arrange}; echo 'export FROM=zsh' > .zprofile`);
  const awkward = `it's "é" !! =ls *(.) \\n $x`;
  expect(String((await run(sandbox, ['printf', '%s', awkward])).stdout)).toBe(awkward);
  expect(String((await run(sandbox, ['printf', '%s', awkward], { terminal })).stdout)).toBe(awkward);
  expect(await outcomes(sandbox.files!, write('file', 'text'))).toEqual(['ok']);
  const shell = await sandbox.spawn({ argv: sandbox.shell, terminal });
  shell.stdin.write('echo "$FROM $(cat file)"\n');
  await screenOf(shell).shows('zsh text');
});

describe('terminals', () => {
  test.each([false, true])(
    "tell a shell's exit (in a message: %s), and the SDK's version",
    async (exitControl) => {
      const { sandbox, server } = await connected({ exitControl });
      const shell = await sandbox.spawn({ argv: sandbox.shell, terminal });
      shell.stdin.write('exit 5\n');
      expect(await shell.ended).toEqual({ kind: 'exit', code: 5 });
      expect([...server.sdkVersions]).toEqual([expect.stringMatching(/^\d+\.\d+\.\d+$/)]);
    },
  );

  test.each([403, 502])(
    'a socket that is refused with %i says why, and leaves the link open',
    async (status) => {
      const { sandbox, server, machine } = await connected();
      server.trouble(/connect/, { status, message: 'No upgrades here' });
      await expect(sandbox.spawn({ argv: ['true'], terminal })).rejects.toThrow(
        /No upgrades here.*WebSockets/,
      );
      expect(await sh(sandbox, 'echo on')).toBe('on\n');
      expect(machine.toolbox.sessions.size).toBe(0);
    },
  );

  test('a short task shows its last line and its exit code, and leaves no session', async () => {
    const { sandbox, machine } = await connected();
    const { stdout, end } = await run(sandbox, ['sh', '-c', 'printf "last\\033"; exit 3'], { terminal });
    expect([String(stdout), end]).toEqual(['last\x1b', { kind: 'exit', code: 3 }]);
    expect(machine.toolbox.sessions.size).toBe(0);
    await expect(sandbox.spawn({ argv: ['true'], terminal, cwd: 'absent' })).rejects.toThrow(
      /does not exist/,
    );
  });

  test('a task that handles Ctrl-C is heard to its end', async () => {
    const { sandbox } = await connected();
    const script = 'trap "echo tidied; exit 7" INT; echo ready; while :; do sleep 0.1; done';
    const process = await sandbox.spawn({ argv: ['sh', '-c', script], terminal });
    const screen = screenOf(process);
    await screen.shows('ready');
    process.stdin.write('\x03');
    expect(await screen.all).toMatch(/tidied\r\n$/);
    expect(await process.ended).toEqual({ kind: 'exit', code: 7 });
  });

  test('a task that ends while nobody is attached tells its exit code to the next link', async () => {
    const { sandbox, machine, connect } = await connected();
    const script = 'until [ -e go ]; do sleep 0.1; done; exit 4';
    const { id } = await sandbox.spawn({ argv: ['sh', '-c', script], terminal });
    await sandbox.close();
    await machine.namespace.shell('touch workspace/go; until pgrep -fx "sleep 1"; do sleep 0.1; done');
    expect(await (await (await connect()).attach!(id)).ended).toEqual({ kind: 'exit', code: 4 });
  });

  test('after a long silence, a task still tells its exit code, and a shell is found to have ended', async () => {
    const { sandbox, server } = await connected();
    const shell = await sandbox.spawn({ argv: sandbox.shell, terminal });
    server.conditions.writeWaitMs = -1;
    expect((await run(sandbox, ['sh', '-c', 'exit 3'], { terminal })).end).toEqual({ kind: 'exit', code: 3 });
    await shell.signal('SIGKILL');
    expect(await shell.ended).toEqual({ kind: 'lost' });
    await expect(sandbox.attach!(shell.id)).rejects.toMatchObject({ code: 'not-found' });
  });

  test.each([undefined, 1000, 1008])('a socket that closes with %s is lost, not an exit', async (code) => {
    const { sandbox, machine } = await connected();
    const first = await sandbox.spawn({ argv: ['cat'], terminal });
    machine.toolbox.dropSockets(code);
    expect(await first.ended).toEqual({ kind: 'lost' });
    first.dispose();
    const second = await sandbox.attach!(first.id);
    second.stdin.write('again\n');
    await screenOf(second).shows('again\r\nagain\r\n');
  });

  test('a flood that nobody reads is cut down to its start and its end, and the gap is marked', async () => {
    const { sandbox } = await connected();
    const process = await sandbox.spawn({ argv: ['seq', '400000'], terminal });
    expect(await process.ended).toEqual({ kind: 'exit', code: 0 });
    const shown = await text(process.stdout);
    expect(shown.length).toBeLessThan(1_300_000);
    expect(shown).toMatch(/^1\r\n2\r\n.*left out here.*399999\r\n400000\r\n$/s);
  });

  test("a window larger than Daytona allows gets Daytona's largest", async () => {
    const { sandbox } = await connected();
    expect(await sh(sandbox, 'stty size', { terminal: { columns: 1200, rows: 9 } })).toBe('9 1000\r\n');
  });

  test('a start that is cancelled in the login profile leaves no session', async () => {
    const { sandbox, machine } = await connected();
    await machine.namespace.shell('echo "while read line; do :; done" > .profile');
    const cancel = new AbortController();
    const starting = sandbox.spawn({ argv: ['true'], terminal, signal: cancel.signal });
    await expect.poll(() => machine.toolbox.sessions.size).toBe(1);
    cancel.abort();
    await expect(starting).rejects.toMatchObject({ code: 'cancelled' });
    await expect.poll(() => machine.toolbox.sessions.size).toBe(0);
  });
});

describe('files', () => {
  test('a full disk is trouble with that file alone, and leaves nothing behind', async () => {
    const { sandbox, machine } = await connected({ diskBytes: 1_000_000 });
    expect(await outcomes(sandbox.files!, write('large', noise(2_000_000)))).toEqual(['full']);
    expect(await outcomes(sandbox.files!, write('small', 'fits'))).toEqual(['ok']);
    expect(await machine.namespace.shell('find workspace /tmp -type f')).toBe('workspace/small\n');
  });

  test('a root that has gone is not made again, by an upload or by the next link', async () => {
    const { sandbox, machine, connect } = await connected();
    await machine.namespace.shell('rmdir workspace');
    expect(await outcomes(sandbox.files!, write('file', 'text'))).toEqual(['absent']);
    await sandbox.close();
    await connect();
    expect(await machine.namespace.shell('ls')).toBe('');
  });
});
