import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect } from 'vitest';
import { isAlive, Sandpiper } from '../cli';
import { installWithService } from '../installation';

/** A service whose provider can be made to fail, wait or crash at any step. See service-main.ts. */
export async function startFaultBench() {
  const folder = mkdtempSync(path.join(tmpdir(), 'sandpiper-faults-'));
  const file = (...names) => path.join(folder, ...names);
  mkdirSync(file('ledger'));
  const { root, dist } = await installWithService(path.join(import.meta.dirname, 'service-main.ts'));
  const sandpiper = new Sandpiper({ FAULTS: folder }, dist);

  const bench = {
    sandpiper,
    file,
    client: await sandpiper.connect(),
    /** What exists at the provider. */
    ledger: () => readdirSync(file('ledger')),
    records: () => readdirSync(path.join(sandpiper.home, 'sandboxes')),
    /** Names of the service's descendants. */
    processes: () => descendantsOf(sandpiper.servicePid),
    plan(step: string, action: 'fail' | 'outage' | 'hold' | 'crash') {
      const [name, nth = '1'] = step.split(' #');
      bench.clearPlan();
      writeFileSync(file('plan'), JSON.stringify({ step: name, nth: Number(nth), action }));
    },
    reached: () => expect.poll(() => existsSync(file('hit')), { interval: 10 }).toBe(true),
    clearPlan() {
      for (const name of ['plan', 'hit']) rmSync(file(name), { force: true });
    },

    /** Runs the operation with the fault at that step, and returns its result or its error. */
    async inject(step: string, fault: 'failure' | 'cancel' | 'crash', operation, cancel?) {
      bench.plan(step, ({ failure: 'fail', cancel: 'hold', crash: 'crash' } as const)[fault]);
      const before = bench.processes();
      const outcome = operation('the-task').catch((error) => error);
      await bench.reached();
      if (fault === 'cancel') await (cancel ? cancel() : bench.client.call.cancel('the-task'));
      bench.clearPlan();
      if (fault === 'crash') {
        await bench.client.closed;
        await expect.poll(() => before.filter(({ pid }) => isAlive(pid))).toEqual([]);
        bench.client = await sandpiper.connect();
        await bench.client.call.state();
      }
      return outcome;
    },

    async dispose() {
      bench.clearPlan();
      await sandpiper.dispose();
      for (const one of [folder, root]) rmSync(one, { recursive: true, force: true });
    },
  };
  return bench;
}

export function descendantsOf(pid: number) {
  const table = readdirSync('/proc').flatMap((name) => {
    try {
      const [, id, program, state, parent] = /^(\d+) \((.*)\) (\w) (\d+)/s.exec(
        readFileSync(`/proc/${name}/stat`, 'utf8'),
      );
      return /^\d+$/.test(name) ? [{ pid: Number(id), program, state, parent: Number(parent) }] : [];
    } catch {
      return [];
    }
  });
  const found = table.filter(({ parent }) => parent === pid);
  for (const one of found) found.push(...table.filter(({ parent }) => parent === one.pid));
  return found;
}
