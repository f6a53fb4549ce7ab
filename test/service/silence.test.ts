import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, test } from 'vitest';
import { claimFile, runFolder } from '../../extension/client/rendezvous';
import { isAlive, Sandpiper } from '../support/cli';
import { startFaultBench } from '../support/faults/bench';
import { installWithService } from '../support/installation';

let freezable;
beforeAll(async () => {
  freezable = await installWithService(path.join(import.meta.dirname, '../support/freezable-service.ts'));
});
afterAll(() => rmSync(freezable.root, { recursive: true, force: true }));

// These mostly wait, so they do it together.
test.concurrent(
  'clients say that the service is frozen, and can still stop it',
  async ({ expect, onTestFinished }) => {
    const sandpiper = new Sandpiper({}, freezable.dist);
    onTestFinished(() => sandpiper.dispose());
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
    await sandpiper.sh('box', 'echo kept > file');
    const warnings = [];
    await sandpiper.connect({ handlers: { warn: (message) => void warnings.push(message) } });
    const pid = sandpiper.servicePid;
    process.kill(pid, 'SIGUSR2');
    await expect.poll(() => existsSync(path.join(sandpiper.home, 'frozen'))).toBe(true);

    const news = new RegExp(`process ${pid}\\) does not answer.*sandpiper service stop`);
    expect(await sandpiper.run(['ls'])).toMatchObject({ code: 1, stderr: expect.stringMatching(news) });
    expect(warnings).toEqual([expect.stringMatching(news)]);
    expect(await sandpiper.ok(['service', 'stop'])).toContain('Killed the service');
    // A killed process loses its command line a moment before the kernel is done with it.
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect(await sandpiper.sh('box', 'cat file')).toBe('kept\n');
  },
);

test.concurrent('a suspended service is stopped in good order', async ({ expect, onTestFinished }) => {
  const sandpiper = new Sandpiper();
  onTestFinished(() => sandpiper.dispose());
  await sandpiper.ok(['boot', '--provider', 'local']);
  const pid = sandpiper.servicePid;
  process.kill(pid, 'SIGSTOP');
  expect(await sandpiper.ok(['service', 'stop'])).toBe('Stopped the service\n');
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test.concurrent(
  "a process that merely has the claim's pid is left alone",
  async ({ expect, onTestFinished }) => {
    const sandpiper = new Sandpiper();
    const bystander = spawn('sleep', ['600']);
    const address = path.join(runFolder(sandpiper.home), 'silent.sock');
    const silent = createServer((socket) => socket.on('error', () => {}).resume());
    onTestFinished(() => (bystander.kill(), silent.close(), sandpiper.dispose()));
    writeFileSync(claimFile(sandpiper.home, 1), JSON.stringify({ pid: bystander.pid, address, token: 'x' }));
    expect(await sandpiper.ok(['service', 'stop'])).toBe('The service is not running\n');

    await once(silent.listen(address), 'listening');
    const refusal = { code: 1, stderr: expect.stringContaining('so it was left alone') };
    expect(await sandpiper.run(['service', 'stop'])).toMatchObject(refusal);
    expect(isAlive(bystander.pid)).toBe(true);
  },
);

test.concurrent(
  'a service that is slow to stop is not taken for a silent one',
  async ({ expect, onTestFinished }) => {
    const bench = await startFaultBench();
    onTestFinished(() => bench.dispose());
    bench.plan('before create', 'hold');
    bench.client.call.boot({ name: 'box' }).catch(() => undefined);
    await expect.poll(() => existsSync(bench.file('hit'))).toBe(true);
    const stops = [bench.sandpiper.run(['service', 'stop']), bench.sandpiper.run(['service', 'stop'])];
    await sleep(1000);
    stops.push(bench.sandpiper.run(['service', 'stop']));
    // Longer than any silence is borne. That nothing happens in it is the point.
    await sleep(12_000);
    bench.clearPlan();
    for (const stop of stops) expect(await stop).toMatchObject({ code: 0, stderr: '' });
  },
);
