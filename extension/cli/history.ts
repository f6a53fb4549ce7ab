// Sync history: listing what sync replaced, and bringing it back.
import type { Command } from 'commander';
import { SandpiperError } from '../sandbox/errors';
import { describeEntry, type HistoryEntry, type RestoreResult } from '../sandbox/history';
import { holds } from '../sandbox/local-path';
import { isWithin } from '../sandbox/paths';
import { count, listed } from '../sandbox/text';
import { EXIT } from './exit-codes';
import { repeated } from './flags';
import type { Invocation } from './invocation';
import { workspacePath } from './workspace-path';

interface HistoryFlags {
  json?: boolean;
  path?: string[];
}

interface RestoreFlags {
  path?: string[];
  force?: boolean;
}

const FORCE = 'replace your newer edits too, which then go to the history';

export function addHistoryCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  program
    .command('history [name]')
    .description("list what sync replaced in this folder, or what one sandbox's sync did")
    .option('--path <path>', 'only this file or folder', repeated)
    .option('--json', 'print JSON')
    .action(async (name: string | undefined, flags: HistoryFlags) =>
      finish(await history(invocation, name, flags)),
    );
  program
    .command('restore <ids...>')
    .description('bring back versions that "history" lists')
    .option('--path <path>', 'only this file or folder', repeated)
    .option('--force', FORCE)
    .action(async (ids: string[], flags: RestoreFlags) => finish(await restore(invocation, ids, flags)));
  program
    .command('undo <name> [paths...]')
    .description('bring back local files that sync last overwrote or deleted')
    .option('--all', 'your last version of every file that this sandbox replaced')
    .option('--force', FORCE)
    .action(async (name: string, given: string[], { all, force }: { all?: boolean; force?: boolean }) => {
      const { call } = await invocation.service();
      const request = { name, folder: process.cwd(), paths: given.map(workspacePath), all };
      finish(await bringBack(invocation, force, (forced) => call.undoSync({ ...request, force: forced })));
    });
}

/** For a report at the end of a command, which must not fail for want of it. */
export async function replacedSince(
  invocation: Invocation,
  name: string,
  since: number,
): Promise<HistoryEntry[]> {
  try {
    return (await (await invocation.service()).call.history({ name, folder: process.cwd(), since })).entries;
  } catch {
    return [];
  }
}

async function history(
  invocation: Invocation,
  name: string | undefined,
  flags: HistoryFlags,
): Promise<number> {
  const { console } = invocation;
  const { call } = await invocation.service();
  const { folder, damaged, ...found } = await call.history({ name, folder: process.cwd() });
  const paths = flags.path?.map(workspacePath) ?? [''];
  const entries = found.entries.filter(({ path }) => paths.some((top) => isWithin(path, top)));
  if (flags.json) console.json(entries);
  else if (entries.length > 0) {
    const rows = entries.map((entry) => [entry.id, localTime(entry.time), entry.path, describeEntry(entry)]);
    console.table([['ID', 'TIME', 'FILE', 'VERSION'], ...rows]);
    console.note(`To bring one back into ${folder}: sandpiper restore ID [--path FILE]`);
  } else if (damaged.length === 0) {
    console.print(`Sync has replaced nothing ${(name ?? flags.path) ? 'of that ' : ''}in ${folder}`);
  }
  for (const { message, files } of damaged) {
    console.warn(message);
    console.list('It holds:', files);
  }
  return EXIT.done;
}

async function restore(invocation: Invocation, ids: string[], flags: RestoreFlags): Promise<number> {
  const { call } = await invocation.service();
  const paths = flags.path?.map(workspacePath);
  for (const id of ids) {
    if (!/^[\da-f]{8}$/.test(id))
      throw new SandpiperError(
        'usage',
        `${id} is not an ID that "sandpiper history" lists. Name a file with --path.`,
      );
  }
  return bringBack(invocation, flags.force, (force) => call.restore({ ids, paths, force }));
}

async function bringBack(
  { console }: Invocation,
  force: boolean | undefined,
  attempt: (force: boolean | undefined) => Promise<RestoreResult>,
): Promise<number> {
  let result = await attempt(force);
  while (result.outcome === 'would-replace') {
    console.list('You have edited these since sync wrote them:', result.edited);
    const question = `Replace your edits of ${count(result.edited.length, 'file')}? They are kept in the history.`;
    if (!console.canAsk || !(await console.confirm(question))) {
      console.warn('Nothing was restored. With --force, your edits are replaced and kept in the history.');
      return EXIT.decision;
    }
    result = await attempt(true);
  }
  const { paths, undoId, passedOver = [] } = result;
  for (const path of paths) console.print(`Restored ${path}`);
  if (paths.length > 0 && !holds(result.folder, process.cwd()))
    console.note(`The folder is ${result.folder}`);
  if (paths.length === 0) console.print('There is nothing to undo');
  if (passedOver.length > 0)
    console.note(
      `Passed over what the sandbox keeps rewriting: ${listed(passedOver)}. Name a file to undo it.`,
    );
  if (undoId) console.note(`To take this back: sandpiper restore ${undoId}`);
  return EXIT.done;
}

function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
