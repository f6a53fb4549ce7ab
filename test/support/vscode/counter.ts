import { expect } from 'vitest';
import type { Terminal } from './terminal';

/** A project file. Run, it counts for ever, and names its process on every line. */
export const COUNTER = {
  'counter.sh': 'n=0; while :; do n=$((n + 1)); echo "tick $n of $$."; sleep 0.2; done\n',
};

async function ticks(terminal: Terminal) {
  return (await terminal.text()).match(/^tick \d+ of \d+\.$/gm) ?? [];
}

/** Returns the counter's process id. */
export async function startCounter(terminal: Terminal) {
  await terminal.run('sh counter.sh');
  return (await terminal.waitFor(/tick 2 of (\d+)\./))[1];
}

/** The same process still counts, and the terminal shows each of its lines once, from the first on. */
export async function expectUnbrokenCount(terminal: Terminal, pid: string) {
  await terminal.waitFor('tick 2 of');
  await terminal.waitFor(`tick ${(await ticks(terminal)).length + 3} of`);
  const shown = await ticks(terminal);
  expect(shown).toEqual(shown.map((_, index) => `tick ${index + 1} of ${pid}.`));
}
