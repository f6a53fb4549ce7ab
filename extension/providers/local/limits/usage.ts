// What a sandbox's processes use, as the kernel tells it in a /proc.
import { readFileSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** So many are read in one turn of the event loop, which takes a few milliseconds. */
const SLICE = 200;

export interface Usage {
  pid: number;
  name: string;
  parent: number;
  group: number;
  session: number;
  /** A terminal's shell, or whatever runs there in its place. */
  leadsTerminal: boolean;
  threads: number;
  /** In ticks since the computer started. */
  startedAt: number;
  /** An upper bound, in bytes: pages that several processes share count for each. */
  memory: number;
}

export async function readUsage(proc: string): Promise<Usage[]> {
  const pids = (await readdir(proc)).map(Number).filter(Boolean);
  const rows: Usage[] = [];
  for (const [index, pid] of pids.entries()) {
    if (index % SLICE === SLICE - 1) await nextTurn();
    try {
      rows.push(
        parse(
          pid,
          readFileSync(`${proc}/${pid}/stat`, 'utf8'),
          readFileSync(`${proc}/${pid}/status`, 'utf8'),
        ),
      );
    } catch {
      // It has ended.
    }
  }
  return rows;
}

function parse(pid: number, stat: string, status: string): Usage {
  // The program's name comes first, and may hold spaces and brackets.
  const nameEnd = stat.lastIndexOf(')');
  const fields = stat.slice(nameEnd + 2).split(' ');
  const field = (number: number) => Number(fields[number - 3]);
  return {
    pid,
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    parent: field(4),
    group: field(5),
    session: field(6),
    leadsTerminal: field(6) === pid && field(7) !== 0,
    threads: field(20),
    startedAt: field(22),
    memory: sumOf(status, ['RssAnon', 'RssShmem', 'VmSwap']),
  };
}

export interface Share {
  own: number;
  /** Files in memory that it has mapped, and the like. */
  shared: number;
}

/** A process's fair share of the memory that it uses. The kernel walks all its pages for this. */
export async function readShare({ pid, memory }: Usage): Promise<Share> {
  const rollup = await readFile(`/proc/${pid}/smaps_rollup`, 'utf8').catch(() => '');
  return rollup.includes('Pss_Anon')
    ? { own: sumOf(rollup, ['Pss_Anon', 'SwapPss']), shared: sumOf(rollup, ['Pss_Shmem']) }
    : { own: memory, shared: 0 };
}

export function descendantsOf(ancestor: number, rows: readonly Usage[]): Usage[] {
  const children = new Map<number, Usage[]>();
  for (const row of rows) {
    if (!children.has(row.parent)) children.set(row.parent, []);
    children.get(row.parent)?.push(row);
  }
  const found = new Set(children.get(ancestor));
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

export function total<T>(items: readonly T[], amount: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amount(item), 0);
}

function sumOf(text: string, names: string[]): number {
  return total(
    names,
    (name) => 1024 * Number(new RegExp(`^${name}:\\s*(\\d+) kB`, 'm').exec(text)?.[1] ?? 0),
  );
}
