import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startFaultBench } from '../support/faults/bench';
import { readFiles, temporaryFolder } from '../support/folders';
import { openTerminal, viewTerminal } from '../support/terminal-view';

let bench;
beforeAll(async () => void (bench = await startFaultBench()));
afterAll(() => bench.dispose());

const name = 'box';
const call = () => bench.client.call;
const FAULTS = ['failure', 'cancel', 'crash'];
const cases = (steps) => steps.flatMap((step) => FAULTS.map((fault) => [fault, step]));

async function sh(script) {
  let output = '';
  const command = bench.client.exec(
    { name, argv: ['sh', '-c', script] },
    { onOutput: (data) => void (output += data) },
  );
  expect((await command.result).code).toBe(0);
  return output;
}

async function expectNoSandboxIsForgotten() {
  const { sandboxes, tombstones } = await call().state();
  const known = [...sandboxes, ...tombstones].map((record) => record.name);
  expect(known).toEqual(expect.arrayContaining(bench.ledger()));
}

async function expectNothingIsLeft() {
  await expect.poll(() => call().state()).toEqual({ sandboxes: [], tombstones: [] });
  expect(bench.ledger()).toEqual([]);
  expect(bench.records()).toEqual([]);
  await expect.poll(() => bench.processes()).toEqual([]);
}

afterEach(async () => {
  bench.clearPlan();
  await call().destroy(name, { force: true });
  await expectNothingIsLeft();
});

describe('boot', () => {
  const steps = [
    'before create',
    'after create',
    'before connect',
    'before command',
    'before scan',
    'before apply',
    'after apply',
    'before flush',
  ];

  test.each(cases(steps))('a %s %s leaks nothing, and a retry finishes', async (fault, step) => {
    const folder = temporaryFolder({ a: '1' });
    const request = { name, sync: { folder } };
    const outcome = await bench.inject(step, fault, (task) => call().boot(request, task));
    if (fault === 'cancel') expect(outcome).toMatchObject({ code: 'cancelled' });
    // A failed probe grants nothing, and the boot goes on.
    if (fault !== 'crash' && outcome instanceof Error) await expectNothingIsLeft();
    await expectNoSandboxIsForgotten();

    await call().boot(request);
    expect(await sh('cat a')).toBe('1');
    expect(bench.ledger()).toEqual([name]);
    expect(readFiles(folder)).toEqual({ a: '1' });
  });

  test('a destroy during boot wins, and what arrives late is cleaned up', async () => {
    let destroying;
    const destroy = async () => {
      destroying = call().destroy(name, {});
      await call().status();
    };
    expect(await bench.inject('before create', 'cancel', () => call().boot({ name }), destroy)).toMatchObject(
      { code: 'cancelled' },
    );
    expect(await destroying).toMatchObject({ outcome: 'destroyed' });
    await expectNothingIsLeft();
  });

  test('when the clean-up fails too, the first error is shown and a tombstone remains', async () => {
    writeFileSync(bench.file('ignore-deletes'), '');
    const error = await bench.inject('before connect', 'failure', () => call().boot({ name }));
    expect(error.message).toContain('Injected at before connect');
    expect(await call().state()).toMatchObject({ sandboxes: [], tombstones: [{ name }] });
    rmSync(bench.file('ignore-deletes'));
  });
});

describe('terminal start', () => {
  const steps = [
    'before find',
    'before start',
    'after start',
    'before connect',
    'before shell',
    'after shell',
  ];
  // A provider that fails a start has cleaned up after it: the conformance suite sees to that.
  const table = cases(steps).filter(([fault, step]) => !(fault === 'failure' && step === 'after shell'));

  test.each(table)('a %s %s leaves no shell, and a retry finishes', async (fault, step) => {
    await call().boot({ name });
    if (!step.endsWith('shell')) {
      // The service may have other children for a moment.
      const { pid } = bench.processes().find(({ program }) => program === 'bwrap');
      process.kill(pid, 'SIGKILL');
      await expect.poll(async () => (await call().state()).sandboxes[0].state).toBe('stopped');
    }
    const { id } = await call().createTerminal(name);
    let closing;
    const close = async () => {
      closing = call().closeTerminal(id);
      await call().status();
    };
    const view = await bench.inject(step, fault, () => viewTerminal(bench.client, id), close);
    if (fault === 'failure') await view.hears('interrupted');
    await closing;
    await expect.poll(() => bench.processes().filter(({ program }) => program === 'bash')).toEqual([]);
    await expectNoSandboxIsForgotten();
    await openTerminal(bench.client, name);
  });
});

const DESTROY_STEPS = [
  'before find',
  'before command',
  'after command #2',
  'before scan',
  'before flush',
  'before command #3',
  'before find #2',
];

async function bootWithWork() {
  const folder = temporaryFolder();
  await call().boot({ name, sync: { folder, watch: false } });
  const view = await openTerminal(bench.client, name);
  await sh('printf precious > work');
  return { folder, view };
}

async function expectShellAnswers(view) {
  await view.type('echo alive-$((1+1))\r');
  await view.sees('alive-2');
}

describe('destroy', () => {
  const steps = [...DESTROY_STEPS, 'before delete', 'after delete', 'before find #3', 'before release'];

  test.each(cases(steps))('a %s %s loses nothing, and a retry finishes', async (fault, step) => {
    const { folder, view } = await bootWithWork();
    rmSync(bench.file('released'), { force: true });
    const outcome = await bench.inject(step, fault, (task) => call().destroy(name, {}, task));
    if (fault === 'failure') expect(outcome.outcome).not.toBe('destroyed');
    if (outcome.outcome === 'destroyed') expect(bench.ledger()).toEqual([]);
    await expectNoSandboxIsForgotten();

    if (bench.ledger().length > 0) {
      expect(existsSync(bench.file('released'))).toBe(false);
      expect(await sh('cat work')).toBe('precious');
      if (fault !== 'crash') await expectShellAnswers(view);
      // After a crash, what the sandbox has is held for the user's word.
      const { pending } = await call().sync(name);
      if (pending.length > 0) await call().decide(name, 'sandbox', [{ path: 'work' }]);
    }
    expect((await call().destroy(name, {})).outcome).not.toBe('would-lose');
    expect(readFiles(folder)).toEqual({ work: 'precious' });
    expect(existsSync(bench.file('released'))).toBe(true);
  });

  describe.each([
    ['another identity', name, 'stranger'],
    ['a second candidate', `${name}+twin`, '2 sandboxes'],
  ])('%s under its name', (_, entry, said) => {
    test.each(DESTROY_STEPS)('%s stops it before the delete', async (step) => {
      await bootWithWork();
      const ours = readFileSync(bench.file('ledger', name));
      const swap = () => writeFileSync(bench.file('ledger', entry), '{"id":"other","identity":"stranger"}');
      const refusal = { code: 'refused', message: expect.stringContaining(said) };
      expect(await bench.inject(step, 'cancel', () => call().destroy(name, {}), swap)).toMatchObject(refusal);
      await expect(call().destroy(name, { force: true })).rejects.toMatchObject(refusal);

      expect(bench.records()).toHaveLength(1);
      rmSync(bench.file('ledger', entry));
      writeFileSync(bench.file('ledger', name), ours);
      expect(await sh('cat work')).toBe('precious');
    });
  });

  test('what is typed into two terminals during a check reaches both', async () => {
    await call().boot({ name });
    const views = [await openTerminal(bench.client, name), await openTerminal(bench.client, name)];
    const type = async () => {
      for (const view of views) await view.type('echo typed-$((1+1))\r');
      await sleep(200);
    };
    await bench.inject('before scan', 'cancel', () => call().losses(name), type);
    for (const view of views) await view.sees('typed-2');
  });

  test('a program in the background is suspended for the last sync', async () => {
    await call().boot({ name });
    await sh('setsid sleep 600 >/dev/null 2>&1 &');
    const sleeper = () => bench.processes().find(({ program }) => program === 'sleep').state;
    const isSuspended = () => expect.poll(sleeper).toBe('T');
    expect(
      await bench.inject('before scan', 'cancel', () => call().destroy(name, {}), isSuspended),
    ).toMatchObject({ outcome: 'would-lose' });
    await expect.poll(sleeper).toBe('S');
  });

  test("another account's key proves nothing absent", async () => {
    await call().setKeys({ FAULT_KEY: 'ours' });
    await call().boot({ name });
    await call().setKeys({ FAULT_KEY: 'theirs' });
    await expect(call().destroy(name, {})).rejects.toThrow('another key');
    expect(bench.records()).toHaveLength(1);
    await call().setKeys({ FAULT_KEY: 'ours' });
  });

  test('a delete that deletes nothing is not reported as a success', async () => {
    const { view } = await bootWithWork();
    writeFileSync(bench.file('ignore-deletes'), '');
    await expect(call().destroy(name, {})).rejects.toThrow('still there');
    rmSync(bench.file('ignore-deletes'));
    await expectShellAnswers(view);
  });

  test('losses that grew after the question are asked about again', async () => {
    await call().boot({ name });
    await sh('touch first');
    const { losses, identity } = await call().losses(name);
    await sh('touch second');
    const refusal = await call().destroy(name, { identity, accepted: losses });
    expect(refusal).toMatchObject({
      outcome: 'would-lose',
      losses: [{ items: ['first', 'second'] }, { kind: 'unchecked' }],
    });
    expect(await call().destroy(name, { identity, accepted: refusal.losses })).toMatchObject({
      outcome: 'destroyed',
    });
  });

  test("losses name the user's files before git's own", async () => {
    await call().boot({ name });
    await sh('mkdir .git; touch .git/HEAD notes');
    expect((await call().losses(name)).losses).toMatchObject([
      { items: ['notes', '.git/HEAD'] },
      { kind: 'unchecked' },
    ]);
  });

  test('a newer sandbox of the same name is not touched', async () => {
    const { identity } = await call().boot({ name });
    await call().destroy(name, {});
    await call().boot({ name });
    expect(await call().destroy(name, { identity, force: true })).toMatchObject({ outcome: 'absent' });
    expect(bench.ledger()).toEqual([name]);
  });

  test('one that was removed from outside is destroyed without complaint', async () => {
    await call().boot({ name });
    const [{ pid }] = bench.processes();
    rmSync(bench.file('ledger', name));
    process.kill(pid, 'SIGKILL');
    expect(await call().destroy(name, {})).toMatchObject({ outcome: 'absent' });
  });

  test('out of reach, only force frees the name, and a tombstone deletes it later', async () => {
    await call().boot({ name });
    rmSync(bench.file('released'), { force: true });
    bench.plan('before find', 'outage');
    await expect(call().destroy(name, {})).rejects.toThrow('Injected');
    expect((await call().destroy(name, { force: true })).warning).toContain('may still exist');
    await bench.sandpiper.killService();
    bench.client = await bench.sandpiper.connect();
    expect(await call().state()).toMatchObject({
      sandboxes: [],
      tombstones: [{ name, id: expect.any(String) }],
    });
    expect(bench.ledger()).toEqual([name]);
    expect(existsSync(bench.file('released'))).toBe(false);

    bench.clearPlan();
    await expectNothingIsLeft();
  });
});
