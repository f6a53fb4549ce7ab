import path from 'node:path';
import type { ExportResult } from '../client/api';
import { describeKindChange } from '../client/entry-kinds';
import { SandpiperError } from '../sandbox/errors';
import { describeDeletions } from '../sandbox/history';
import { isWithin } from '../sandbox/paths';
import {
  describeDecisions,
  type PendingChange,
  type Side,
  type SkippedPath,
  type SyncReport,
} from '../sandbox/sync';
import { count } from '../sandbox/text';
import type { Console } from './console';
import { EXIT } from './exit-codes';
import { replacedSince } from './history';
import type { Invocation } from './invocation';
import { workspacePath } from './workspace-path';

export interface SyncFlags {
  json?: boolean;
  acceptDeletions?: boolean;
  restore?: boolean;
}

export async function sync(invocation: Invocation, name: string, flags: SyncFlags): Promise<number> {
  const { console } = invocation;
  const answer = flags.acceptDeletions ? 'accept-deletions' : flags.restore ? 'restore' : undefined;
  const startedAt = Date.now();
  const report = await invocation.task((call, task) => call.sync(name, answer, task));
  const deleted = describeDeletions(name, await replacedSince(invocation, name, startedAt));
  if (deleted) console.warn(deleted);
  if (flags.json) {
    console.json(report);
    return exitCodeOf(report);
  }
  console.print(`${count(report.toSandbox, 'change')} went to the sandbox, and ${report.toLocal} came back`);
  return reportSync(console, name, report);
}

/** Says what did not travel, and returns the exit code for it. */
export function reportSync(console: Console, name: string, report: SyncReport): number {
  console.list('Skipped:', report.skipped.map(describeSkipped));
  console.list('Not synced:', report.failed.map(describeSkipped));
  console.list(
    'Waiting for you:',
    report.pending.map((change) => describePending(change).join(': ')),
  );
  const decisions = describeDecisions(name, report);
  if (decisions) console.warn(decisions);
  return exitCodeOf(report);
}

export function remindOf(console: Console, name: string, pending: PendingChange[]): void {
  const reminder = describeDecisions(name, { pending });
  if (reminder) console.warn(reminder);
}

function exitCodeOf(report: SyncReport): number {
  if (report.halt || report.pending.length > 0) return EXIT.decision;
  return report.failed.length > 0 ? EXIT.failed : EXIT.done;
}

function describeSkipped({ path, side, reason }: SkippedPath): string {
  return `${path} (${side}): ${reason}`;
}

function describePending({ kind, effect, path, reason, kinds }: PendingChange): string[] {
  // The effect says all that there is to say of a plain file that comes or goes.
  const isPlain = !kinds || Object.values(kinds).every((one) => one === 'file' || one === 'absent');
  const note = isPlain ? undefined : describeKindChange(kinds.local, kinds.sandbox);
  return [`${kind} ${effect}`, path, note ? `${reason} (${note})` : reason];
}

export async function changes(
  invocation: Invocation,
  name: string,
  flags: { json?: boolean },
): Promise<number> {
  const { console } = invocation;
  const { pending } = await (await invocation.service()).call.changes(name, true);
  if (flags.json) console.json(pending);
  else if (pending.length === 0) console.print('No changes are waiting');
  else console.table(pending.map(describePending));
  return EXIT.done;
}

/** Without paths, every held change. A conflict is settled only by naming it. */
export async function decide(
  invocation: Invocation,
  name: string,
  keep: Side,
  given: string[],
): Promise<number> {
  const { call } = await invocation.service();
  const paths = given.map(workspacePath);
  let { pending } = await call.changes(name);
  // What was last listed is what is decided. Only if that has nothing to offer is the sandbox looked at again.
  const isListed = (one: string) => pending.some((change) => isWithin(change.path, one));
  if (pending.length === 0 || !paths.every(isListed)) ({ pending } = await call.changes(name, true));

  const missing = paths.find((one) => !isListed(one));
  if (missing !== undefined)
    throw new SandpiperError('not-found', `Nothing is waiting at ${missing || '.'} in ${name}.`);
  const chosen = pending.filter((change) =>
    paths.length ? paths.some((one) => isWithin(change.path, one)) : change.kind === 'held',
  );
  const settled = await call.decide(
    name,
    keep,
    chosen.map(({ path, version }) => ({ path, version })),
  );
  for (const path of settled) invocation.console.print(`Kept the ${keep} version of ${path}`);
  if (chosen.length === 0) invocation.console.print('No changes are held');
  if (paths.length > 0 || chosen.length === pending.length) return EXIT.done;
  remindOf(
    invocation.console,
    name,
    pending.filter(({ kind }) => kind !== 'held'),
  );
  return EXIT.decision;
}

export async function exportFiles(invocation: Invocation, name: string, folder: string, given: string[]) {
  const paths = given.length ? given.map(workspacePath) : undefined;
  const result = await invocation.task((call, task) =>
    call.exportFiles(name, path.resolve(folder), paths, task),
  );
  reportExport(invocation.console, folder, result);
  return result.failed.length > 0 ? EXIT.failed : EXIT.done;
}

export function reportExport(
  console: Console,
  folder: string,
  { files, skipped, failed, readme }: ExportResult,
): void {
  console.print(`Copied ${count(files, 'file')} to ${folder}`);
  console.list('Skipped:', skipped.map(describeSkipped));
  console.list('Not copied:', failed.map(describeSkipped));
  if (readme) console.note(`${readme.summary} See ${readme.file}.`);
}
