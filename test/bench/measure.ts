import { appendFileSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

interface Row {
  work: string;
  samples: number[];
  unit?: string;
  peer?: { name: string; samples: number[] };
  /** A ratio to the peer, or without one, an amount. */
  atMost?: number;
}

/** Adds a row to the table that scripts/bench.mjs prints. */
export function record(row: Row) {
  appendFileSync(
    path.join(import.meta.dirname, '../../test-results/bench-rows.jsonl'),
    `${JSON.stringify({ unit: 'ms', ...row })}\n`,
  );
}

export async function timed(work: () => unknown) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Takes one sample of each in turn, so that a slow spell of the machine hits all alike. */
export async function interleaved<Name extends string>(
  rounds: number,
  contenders: Record<Name, (round: number) => Promise<number>>,
) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of Object.keys(contenders)) samples[name].push(await contenders[name](round));
  }
  return samples as Record<Name, number[]>;
}

export async function until(holds: () => unknown) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await delay(1)) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${holds}`);
  }
}

/** `VmHWM` is the peak so far. */
export function memoryMB(pid: number, field: 'VmRSS' | 'VmHWM') {
  return (
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024
  );
}

/** A process's own time and that of its ended children, in hundredths of a second. */
export function cpuTicks(pid: number) {
  return readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/.*\) /s, '')
    .split(' ')
    .slice(11, 15)
    .reduce((sum, n) => sum + Number(n), 0);
}
