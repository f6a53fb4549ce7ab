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

describe('terminals', () => {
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
