import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { openTerminal, startCounter, viewTerminal } from '../support/terminal-view';
import { LOCAL_AND_V86, scaled } from '../support/thorough';

const sandpiper = new Sandpiper().warmed();
let client;
beforeAll(async () => void (client = await sandpiper.connect()));
afterAll(() => sandpiper.dispose());

const states = async (name, program) => {
  const table = await sandpiper.sh(name, 'cat /proc/[0-9]*/stat 2>/dev/null; true');
  return [...table.matchAll(new RegExp(`\\(${program}\\) ([^Z])`, 'g'))].map(([, state]) => state);
};

describe.each(LOCAL_AND_V86)('terminals on %s', (name) => {
  test('what is typed while booting is kept, and the size is the last one given', async () => {
    const booting = client.call.boot({ name, provider: name });
    let id;
    await expect
      .poll(async () => ({ id } = await client.call.createTerminal(name)), { interval: 1 })
      .toBeDefined();
    const view = await viewTerminal(client, id);
    await view.link.resize({ columns: 0, rows: 0 });
    await view.link.resize({ columns: 91, rows: 27 });
    await view.type('stty size; exit 3\r');
    await booting;
    await view.ended;
    expect(view.text()).toContain('27 91');
    expect(view.events.at(-1)).toEqual({ kind: 'exit', code: 3 });
  });

  test('a long paste arrives whole and in order', async () => {
    const view = await openTerminal(client, name);
    const text = Array.from({ length: scaled(8000, 40_000) }, (_, n) => `line ${n} ┌─😀漢\n`).join('');
    await view.type('stty -echo; echo go-$((1+1)); cat > pasted; stty echo; md5sum pasted\r');
    await view.sees('go-2');
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length; at += 4999) void view.type(bytes.subarray(at, at + 4999));
    await view.type('\x04');
    await view.sees(createHash('md5').update(text).digest('hex'));
    await client.call.closeTerminal(view.id);
  });

  test('a flood that nobody reads is held back, while other terminals go on', async () => {
    const { id } = await client.call.createTerminal(name);
    const frozen = await client.attachTerminal(id);
    await frozen.write(Buffer.from('head -c 200000000 /dev/zero | tr "\\0" x; touch flooded\r'));
    await expect.poll(() => states(name, 'tr')).toEqual(['S']);
    const other = await openTerminal(client, name);
    await delay(1000);
    expect(await sandpiper.sh(name, 'ls')).not.toContain('flooded');

    // A second window takes over the pace from the frozen one.
    const second = await viewTerminal(client, id);
    await second.type('\x03');
    await expect.poll(() => states(name, 'tr')).toEqual([]);
    await second.type('echo back-$((1+1))\r');
    await second.sees('back-2');
    await Promise.all([id, other.id].map((one) => client.call.closeTerminal(one)));
  });

  test('a terminal outlives its client, and the replay asks nothing', async () => {
    const window = await sandpiper.connect();
    const before = await openTerminal(window, name);
    await before.type(
      String.raw`kept=yes; seq 100; printf '\e[6n'; read -sdR at; echo "asked-$((1+1))"` + '\r',
    );
    await before.sees('asked-2');
    window.close();

    const after = await viewTerminal(client, before.id);
    await after.type('echo still-$kept\r');
    await after.sees('still-yes');
    expect(after.text()).toMatch(/ready-42[^]*\n1\n2\n[^]*\n100\n/);
    expect(after.answers).toEqual([]);
    await client.call.closeTerminal(after.id);
  });

  test('bash marks commands and exit codes, and an empty line has none', async () => {
    const view = await openTerminal(client, name);
    await view.type('(exit 7)\r');
    await expect.poll(() => view.raw).toMatch(/633;C\p{Cc}[^]*633;D;7\p{Cc}[^]*633;A\p{Cc}.*633;B/u);
    await view.type('\r');
    await expect.poll(() => view.raw).toMatch(/633;D;7[^]*633;D\p{Cc}/u);
    await client.call.closeTerminal(view.id);
  });

  test('a signal reaches the foreground job, and KILL never the shell', async () => {
    const view = await openTerminal(client, name);
    await expect(client.call.signalTerminal(view.id, 'SIGKILL')).rejects.toMatchObject({ code: 'refused' });
    await view.type('sleep 600; echo code-$?\r');
    await expect.poll(() => states(name, 'sleep')).toEqual(['S']);
    await client.call.signalTerminal(view.id, 'SIGKILL');
    await view.sees('code-137');
    await client.call.closeTerminal(view.id);
  });

  test('closing ends background jobs, also those that ignore TERM and HUP, and can be done twice', async () => {
    const view = await openTerminal(client, name);
    await view.type(`sleep 600 & sh -c 'trap "" TERM HUP; sleep 600' & sleep 600\r`);
    await expect.poll(() => states(name, 'sleep')).toHaveLength(3);
    await client.call.closeTerminal(view.id);
    expect(await states(name, 'sleep')).toEqual([]);
    await view.hears('exit');
    await client.call.closeTerminal(view.id);
  });

  test('a refused destroy gives the foreground job back, and an idle shell is no loss', async () => {
    await sandpiper.sh(name, 'rm -f *');
    const view = await openTerminal(client, name);
    await view.type('tr a-z A-Z\r');
    await expect.poll(() => states(name, 'tr')).toEqual(['S']);
    const refusal = await client.call.destroy(name, {});
    expect(refusal).toMatchObject({
      outcome: 'would-lose',
      losses: [{ kind: 'programs' }, { kind: 'unchecked' }],
    });
    await view.type('still mine\r');
    await view.sees('STILL MINE');

    await view.type('\x04');
    await expect.poll(() => states(name, 'tr')).toEqual([]);
    expect(await client.call.destroy(name, {})).toMatchObject({
      outcome: 'destroyed',
      losses: [{ kind: 'unchecked' }],
    });
    await view.hears('exit');
  });
});

describe('pausing', () => {
  const stateOf = async (own) => (await own.json(['ls']))[0].state;

  test('a program continues after a pause, also under a new service, with its screen', async () => {
    const own = Sandpiper.forTest().warmed();
    await own.ok(['boot', '--name', 'vm']);
    const first = await openTerminal(await own.connect(), 'vm');
    await startCounter(first);

    await own.ok(['pause', 'vm']);
    expect(await stateOf(own)).toBe('paused');
    expect(await stateOf(own)).toBe('paused');
    await first.type('two\r');
    await first.sees('two-2');

    await own.ok(['service', 'stop']);
    const second = await viewTerminal(await own.connect(), first.id);
    await second.sees(/one-1[^]*two-2/);
    expect(await stateOf(own)).toBe('paused');
    await second.type('three\r');
    await second.sees('three-3');
  });

  test('an idle sandbox is paused although a window shows it, but not under a foreground job', async () => {
    const own = Sandpiper.forTest().warmed();
    await own.ok(['boot', '--name', 'vm', '--idle-minutes', '0.04']);
    const view = await openTerminal(await own.connect(), 'vm');
    await view.type('sleep 600\r');
    await expect.poll(() => own.sh('vm', 'pgrep -c sleep || true')).toBe('1\n');
    const pauses = async () => (await own.ok(['log', 'vm'])).split('Paused.').length;
    const before = await pauses();
    await delay(6000);
    expect(await pauses()).toBe(before);

    await view.type('\x03');
    await expect.poll(() => stateOf(own), { interval: 500 }).toBe('paused');
    expect(await own.sh('vm', 'echo awake')).toBe('awake\n');
  });
});

test('after the service is killed, a terminal says so and can be started again', async () => {
  const own = Sandpiper.forTest();
  await own.ok(['boot', '--name', 'box', '--provider', 'local']);
  const before = await openTerminal(await own.connect(), 'box');
  await own.sh('box', 'true');
  await own.killService();
  expect(await before.ended).toMatchObject({ code: 'unavailable' });

  const window = await own.connect();
  await window.call.state();
  const after = await viewTerminal(window, before.id);
  await after.hears('interrupted');
  await after.link.restart();
  await after.type('echo again-$((1+1))\r');
  await after.sees(/This is a new one[^]*again-2/);
});
