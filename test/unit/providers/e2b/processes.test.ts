import { createHash, randomBytes } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createE2bProvider } from '../../../../extension/providers/e2b/provider';
import { sandboxForTest } from '../../../support/e2b/fixture';
import { run, screenOf, sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';

const terminal = { columns: 80, rows: 24 };
const countOf = (name: string) =>
  `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -c '^${name}$' || true`;

async function openShell(sandbox) {
  const shell = await sandbox.spawn({ argv: sandbox.shell, terminal });
  const screen = screenOf(shell);
  shell.stdin.write('kept=$((6*7)); echo "set $kept"\n');
  await screen.shows('set 42');
  return { shell, screen };
}

async function expectSameShell(shell, screen = screenOf(shell)) {
  shell.stdin.write('echo "still $kept"\n');
  await screen.shows('still 42');
}

test('ten terminals and ten commands at once all get their input, and the terminals reattach', async () => {
  const { sandbox, machine, connect, ref } = await sandboxForTest({ jitterMs: 20 });
  const ten = (make) => Promise.all(Array.from({ length: 10 }, (_, index) => make(index)));
  const answer = ['sh', '-c', 'while read -r line; do echo "got $line at $(stty size)"; done'];
  const [terminals, commands] = await Promise.all([
    ten(() => sandbox.spawn({ argv: answer, terminal })),
    ten(() => sandbox.spawn({ argv: ['cat'] })),
  ]);
  await ten(async (index) => {
    await terminals[index].resize({ columns: 100 + index, rows: 30 });
    terminals[index].stdin.write(`keys ${index}\n`);
    commands[index].stdin.end(`input ${index}`);
    await screenOf(terminals[index]).shows(`got keys ${index} at 30 ${100 + index}`);
    expect(await text(commands[index].stdout)).toBe(`input ${index}`);
  });

  machine.dropStreams();
  await ten((index) => terminals[index].ended);
  const next = await connect(ref);
  await ten(async (index) => {
    // As a record holds it, whichever version wrote it.
    expect(terminals[index].id).toMatch(`sandpiper/${ref.identity}/terminal/`);
    const attached = await next.attach!(terminals[index].id);
    attached.stdin.write(`again ${index}\n`);
    await screenOf(attached).shows(`got again ${index} at 30 ${100 + index}`);
  });
});

test("typed keys and piped input stay out of envd's log", async () => {
  const { sandbox, machine } = await sandboxForTest();
  const secret = 'correct horse battery\n';
  for (const request of [{}, { terminal }]) {
    const process = await sandbox.spawn({ argv: ['head', '-n', '1'], ...request });
    process.stdin.write(secret);
    expect(await text(process.stdout)).toContain(secret.trim());
  }
  expect(machine.log.join()).toContain('"head"');
  expect(machine.log.join()).not.toContain(btoa(secret));
});

describe('commands', () => {
  test('pass bytes that are not text, a leading BOM too, and show nothing of the login profile', async () => {
    const { sandbox } = await sandboxForTest();
    const bytes = Buffer.concat([Buffer.from('\ufeff'), randomBytes(3_000_000)]);
    const process = await sandbox.spawn({ argv: ['tee', '/dev/stderr'] });
    process.stdin.end(bytes);
    const outputs = await Promise.all([buffer(process.stdout), buffer(process.stderr)]);
    expect(outputs.map((output) => output.equals(bytes))).toEqual([true, true]);
  });

  test("find what the login profile puts on PATH, and lose the template's credentials", async () => {
    const { sandbox, machine } = await sandboxForTest({
      templateEnvironment: { NPM_TOKEN: 'x', PLAIN: 'y' },
    });
    await machine.namespace.shell(
      `mkdir bin; ln -s /bin/echo bin/tool; echo 'PATH=$HOME/bin:$PATH' >.profile`,
    );
    expect(await sh(sandbox, 'tool "[$NPM_TOKEN][$PLAIN]"')).toBe('[][y]\n');
  });

  test.each([
    ['exit 3', { kind: 'exit', code: 3 }],
    ['exit 143', { kind: 'exit', code: 143 }],
    ['kill $$', { kind: 'signal', number: 15 }],
  ])('report "%s" exactly, also while a descendant holds the pipes', async (script, end) => {
    const { sandbox, machine } = await sandboxForTest();
    expect((await run(sandbox, ['sh', '-c', script])).end).toEqual(end);
    const holder = '(until [ -e /tmp/go ]; do sleep 0.1; done; echo late) &';
    const process = await sandbox.spawn({ argv: ['sh', '-c', `${holder} ${script}`] });
    expect(await process.ended).toEqual(end);
    await machine.namespace.shell('touch /tmp/go');
    expect(await text(process.stdout)).toBe('late\n');
  });

  test.each(['this', 'a later'])(
    "that a lost link left are ended by %s service, but not another's",
    async (which) => {
      const { sandbox, machine, provider, context, ref, newRef, connect } = await sandboxForTest();
      const other = await createE2bProvider(context).connect({ ...newRef(), id: ref.id }, operation());
      await other.spawn({ argv: ['sleep', '7000'] });
      const process = await sandbox.spawn({ argv: ['sh', '-c', 'sleep 7001 & sleep 7001'] });
      await expect.poll(() => machine.namespace.shell(countOf('7001'))).toBe('2\n');
      machine.dropStreams();
      expect(await process.ended).toEqual({ kind: 'lost' });
      await connect(ref, which === 'this' ? provider : createE2bProvider(context));
      await expect.poll(() => machine.namespace.shell(countOf('7001'))).toBe('0\n');
      expect(await machine.namespace.shell(countOf('7000'))).toBe('1\n');
    },
  );

  test('that are cancelled inside the login profile leave nothing running', async () => {
    const { sandbox, machine } = await sandboxForTest();
    await machine.namespace.shell('echo "sleep 7002" >.profile');
    const cancel = new AbortController();
    const start = sandbox.spawn({ argv: ['true'], signal: cancel.signal });
    await expect.poll(() => machine.namespace.shell(countOf('7002'))).toBe('1\n');
    cancel.abort();
    await expect(start).rejects.toMatchObject({ code: 'cancelled' });
    await expect.poll(() => machine.namespace.shell(countOf('7002'))).toBe('0\n');
  });

  test('fail with its last words when the login profile exits', async () => {
    const { sandbox, machine } = await sandboxForTest();
    await machine.namespace.shell('echo "echo no licence >&2; exit 1" >.profile');
    await expect(sandbox.spawn({ argv: ['true'] })).rejects.toThrow(/no licence.*login profile/);
    await expect(sandbox.spawn({ argv: ['true'], terminal })).rejects.toThrow(/no licence.*login profile/);
  });

  test('that have ended unnoticed are sent much input without harm to the link', async () => {
    const { sandbox, machine } = await sandboxForTest();
    // Its end waits behind output that is not read yet.
    const process = await sandbox.spawn({ argv: ['head', '-c', '400000', '/dev/zero'] });
    await machine.namespace.shell(`while [ -e /proc/${process.pid} ]; do sleep 0.05; done`);
    await new Promise((resolve) => process.stdin.end(Buffer.alloc(1_000_000), resolve));
    expect(await buffer(process.stdout)).toHaveLength(400_000);
    expect(sandbox.closed.aborted).toBe(false);
  });

  test('ride out a rate limit', async () => {
    const { sandbox, server } = await sandboxForTest();
    for (const route of [/Start/, /Input/, /CloseStdin/]) server.fail({ route, status: 429, times: 2 });
    const process = await sandbox.spawn({ argv: ['cat'] });
    process.stdin.end('once');
    expect(await text(process.stdout)).toBe('once');
  });

  test('are not started twice after a bad gateway, which leaves the link open', async () => {
    const { sandbox, server } = await sandboxForTest();
    server.fail({ route: /Start/, status: 502, times: 1 });
    await expect(sandbox.spawn({ argv: ['true'] })).rejects.toThrow(/out of reach/);
    expect(await sh(sandbox, 'echo on')).toBe('on\n');
  });

  test('end as lost when input may have gone astray, instead of going on without it', async () => {
    const { sandbox, server } = await sandboxForTest();
    const process = await sandbox.spawn({ argv: ['cat'] });
    server.fail({ route: /Input/, status: 502, times: 1 });
    process.stdin.end('half');
    expect(await process.ended).toEqual({ kind: 'lost' });
    expect(sandbox.closed.reason.message).toMatch(/out of reach/);
  });
});

describe('a terminal', () => {
  test('takes a 1 MB paste in order with up to 200 ms of jitter', async () => {
    const { sandbox, server } = await sandboxForTest();
    const process = await sandbox.spawn({
      argv: ['sh', '-c', 'stty -echo; echo ready; sha256sum'],
      terminal,
    });
    const screen = screenOf(process);
    await screen.shows('ready');
    server.conditions.jitterMs = 200;
    const lines = Array.from({ length: 50_000 }, (_, index) => `${String(index).padStart(19, '-')}\n`);
    for (const [index, line] of lines.entries()) {
      process.stdin.write(line);
      if (index % 500 === 0) await new Promise(setImmediate);
    }
    process.stdin.write('\x04');
    await screen.shows(createHash('sha256').update(lines.join('')).digest('hex'));
  });

  test('ends up at the last of many sizes, whatever the jitter', async () => {
    const { sandbox, server } = await sandboxForTest();
    const { shell, screen } = await openShell(sandbox);
    server.conditions.jitterMs = 60;
    await Promise.all(
      Array.from({ length: 10 }, (_, step) => shell.resize({ columns: 100 + step, rows: 30 })),
    );
    shell.stdin.write('stty size\n');
    await screen.shows('30 109');
  });

  test("outlives the server's default time-outs", async () => {
    const { sandbox, server } = await sandboxForTest({ timeScale: 0.005 });
    const { shell, screen } = await openShell(sandbox);
    // The longest of the defaults is the lifetime, and this younger sandbox has it.
    const witness = await server.createForeign({ timeout: undefined });
    await expect.poll(() => witness.state).toBe('gone');
    await expectSameShell(shell, screen);
  });

  test('outlives a dropped stream', async () => {
    const { sandbox, machine, connect, ref } = await sandboxForTest();
    const { shell } = await openShell(sandbox);
    machine.dropStreams();
    expect(await shell.ended).toEqual({ kind: 'lost' });
    expect(sandbox.closed.reason).toMatchObject({ code: 'unavailable' });
    shell.dispose();
    await expectSameShell(await (await connect(ref)).attach!(shell.id));
  });

  test.each(['asked for', 'at the end of the lifetime'])('outlives a pause %s', async (when) => {
    const { sandbox, machine, provider, connect, ref } = await sandboxForTest();
    const { shell } = await openShell(sandbox);
    sandbox.closed.addEventListener('abort', () => shell.dispose());
    if (when === 'asked for') await sandbox.close().then(() => provider.pause!(ref, operation()));
    else await machine.expire();
    expect(await shell.ended).toEqual({ kind: 'lost' });
    expect(machine.state).toBe('paused');
    await provider.start(ref, operation());
    await expectSameShell(await (await connect(ref)).attach!(shell.id));
  });

  test.each([
    ['the streams drop', (machine) => machine.dropStreams()],
    ['the sandbox pauses', (machine) => machine.pause()],
  ])('gets each key once that was on its way when %s', async (_name, interrupt) => {
    const { sandbox, server, machine, provider, connect, ref } = await sandboxForTest();
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'head -n 1 >/tmp/typed'], terminal });
    server.conditions.latencyMs = 100;
    for (const keys of ['in flight', ', queued']) process.stdin.write(keys);
    await interrupt(machine);
    await process.ended;
    await provider.start(ref, operation());
    const attached = await (await connect(ref)).attach!(process.id);
    attached.stdin.write(', later\n');
    await attached.ended;
    expect(await machine.namespace.shell('cat /tmp/typed')).toBe('in flight, queued, later\n');
  });

  test('does not get the rest of a line whose middle may be missing', async () => {
    const { sandbox, server, machine, connect, ref } = await sandboxForTest();
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'head -n 1 >/tmp/typed'], terminal });
    server.fail({ route: /Input/, status: 502, times: 1 });
    for (const keys of ['doubtful', ', queued\n']) process.stdin.write(keys);
    await process.ended;
    const attached = await (await connect(ref)).attach!(process.id);
    attached.stdin.write('later\n');
    await attached.ended;
    expect(await machine.namespace.shell('cat /tmp/typed')).toBe('later\n');
  });

  test('ends with its shell although a job still holds it', async () => {
    const { sandbox, machine } = await sandboxForTest();
    const process = await sandbox.spawn({
      argv: ['sh', '-c', 'trap "" HUP; sleep 999 & echo bye; exit 5'],
      terminal,
    });
    expect(await text(process.stdout)).toBe('bye\r\n');
    expect(await process.ended).toEqual({ kind: 'exit', code: 5 });
    // envd has let go of it too.
    await expect.poll(() => machine.namespace.shell('ls /proc')).not.toMatch(RegExp(`^${process.pid}$`, 'm'));
  });
});

describe('an idle link', () => {
  test('closes when the sandbox is deleted from outside', async () => {
    const { sandbox, machine } = await sandboxForTest();
    await machine.destroy();
    await expect.poll(() => sandbox.closed.aborted).toBe(true);
  });

  test('closes when its streams fall silent', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const { sandbox, machine } = await sandboxForTest();
    machine.dropStreams({ silently: true });
    await vi.advanceTimersByTimeAsync(20_000);
    expect(sandbox.closed.reason.message).toMatch(/stopped answering/);
  });

  test('leaves no process of its own behind when it is closed', async () => {
    const { sandbox, machine } = await sandboxForTest();
    await expect.poll(() => machine.namespace.shell(countOf('rounds=600'))).not.toBe('0\n');
    await sandbox.close();
    await expect.poll(() => machine.namespace.shell(countOf('rounds=600'))).toBe('0\n');
  });
});
