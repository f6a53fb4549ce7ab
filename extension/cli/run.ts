import type { DestroyResult, Loss } from '../client/api';
import { oneLine } from '../client/report/summary';
import { messageOf } from '../sandbox/errors';
import { restoreCommand, type HistoryEntry } from '../sandbox/history';
import { listedBriefly } from '../sandbox/text';
import { bootSandbox, type BootFlags } from './boot';
import { reportLosses } from './destroy';
import { commandOptions, runCommand, type ExecFlags } from './exec';
import { EXIT, exitCodeFor } from './exit-codes';
import { replacedSince } from './history';
import type { Invocation } from './invocation';
import { forwardPorts } from './ports';
import { reportSync } from './sync';

export interface RunFlags extends BootFlags, ExecFlags {
  keep?: string[];
}

export async function run(invocation: Invocation, argv: string[], flags: RunFlags): Promise<number> {
  const { console } = invocation;
  const startedAt = Date.now();
  const options = commandOptions(flags);
  const { name, identity, outcome, sync } = await bootSandbox(invocation, {
    ...flags,
    sync: flags.sync ?? '.',
  });
  if (sync) reportSync(console, name, sync);

  let code: number;
  try {
    for await (const line of forwardPorts(invocation, name, flags.port)) console.note(line);
    const temporary = outcome === 'created';
    ({ code } = await runCommand(invocation, {
      name,
      argv,
      sync: true,
      temporary,
      ...options,
    }));
  } catch (error) {
    console.warn(messageOf(error));
    code = exitCodeFor(error);
  }

  let trouble: number = EXIT.done;
  try {
    const { call } = await invocation.service();
    const kept = flags.keep ? await call.keep(name, flags.keep) : [];
    console.list('Brought back:', kept);
    if (outcome === 'created')
      trouble = report(invocation, name, await destroy(invocation, name, identity), kept);
    else console.warn(`${name} was there before this run, so it is kept.`);
  } catch (error) {
    console.warn(`${name} is kept: ${messageOf(error)}`);
    trouble = EXIT.failed;
  }
  offerUndo(invocation, name, await replacedSince(invocation, name, startedAt));
  if (outcome === 'created') await sumUp(invocation, name, identity);
  return code || trouble;
}

/** Loose files in the home folder do not keep the sandbox of a single command: its programs made them. */
async function destroy(invocation: Invocation, name: string, identity: string): Promise<DestroyResult> {
  const attempt = (accepted: Loss[]) =>
    invocation.task((call, task) => call.destroy(name, { identity, endPrograms: true, accepted }, task), {
      cancellable: false,
    });
  const result = await attempt([]);
  const isOnlyHome = result.losses.every(({ kind, blocking }) => kind === 'home' || !blocking);
  return result.outcome === 'would-lose' && isOnlyHome ? attempt(result.losses) : result;
}

function offerUndo({ console }: Invocation, name: string, entries: HistoryEntry[]): void {
  const own = entries.filter(({ author, action }) => author === 'user' && action !== 'rejected');
  const paths = [...new Set(own.map(({ path }) => path))].sort();
  if (own.length > 0)
    console.note(`To bring back your ${listedBriefly(paths, 3)}: ${restoreCommand(name, own)}`);
}

/** The run's outcome does not depend on it. */
async function sumUp(invocation: Invocation, name: string, identity: string): Promise<void> {
  const { call } = await invocation.service();
  const line = await call.report(name, { identity, asKnown: true }).then(oneLine, () => undefined);
  if (line) invocation.console.note(`${line} See: sandpiper report ${name}`);
}

function report({ console }: Invocation, name: string, result: DestroyResult, kept: string[]): number {
  if (result.outcome === 'would-lose') {
    console.warn(`${name} is kept, because not all of its work came back.`);
    reportLosses(console, name, result.losses);
    console.note(`See "sandpiper diff ${name}", or save it all with "sandpiper destroy ${name} --save DIR".`);
    return EXIT.decision;
  }
  const ignored = result.losses.find(({ kind }) => kind === 'ignored')?.items ?? [];
  const brought = new Set(kept);
  const partly = kept.length > 0 ? ', but for what was brought back' : '';
  console.list(
    `Ignored output was dropped${partly} (--keep GLOB brings it back):`,
    ignored.filter((path) => !brought.has(path)),
  );
  const home = result.losses.find(({ kind }) => kind === 'home')?.items ?? [];
  console.list('What it left in its home folder was dropped:', home);
  return EXIT.done;
}
