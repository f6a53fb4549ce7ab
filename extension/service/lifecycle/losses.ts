import type { Loss } from '../../client/api';
import { messageOf } from '../../sandbox/errors';
import { isTrouble, type Files } from '../../sandbox/files';
import { joinPath } from '../../sandbox/paths';
import { stopsEverything } from '../../sandbox/sync';
import { count } from '../../sandbox/text';
import type { ManagedSandbox } from '../managed-sandbox';
import { listPrograms } from '../processes/process-table';
import type { Task } from '../task';
import { isRepositoryHome } from '../work/git';
import type { Link } from './link';

/** Past this many files, the folders that are left stand for what they hold. */
const LISTED_FILES = 1000;

/** Syncs, and lists what would be discarded with the sandbox. Without `files`, only its programs would be. */
export async function findLosses(
  sandbox: ManagedSandbox,
  link: Link,
  task: Task,
  { files }: { files: boolean },
): Promise<Loss[]> {
  const losses: Loss[] = [];
  const add = (kind: Loss['kind'], items: string[], noun: string, rest: string) => {
    const summary = `${count(items.length, noun)} ${rest}`;
    if (items.length > 0) losses.push({ kind, items, summary, blocking: kind !== 'ignored' });
  };
  const check = (what: string, step: () => Promise<void>) =>
    step().catch((error: unknown) => {
      task.signal.throwIfAborted();
      losses.push(unknownLoss(what, error));
    });

  await check('files', async () => {
    if (!sandbox.sync) {
      if (files) add('files', await listWorkspace(link.files), 'file', 'in a sandbox with no synced folder');
      return;
    }
    task.progress('Syncing');
    const engine = await sandbox.sync.engine();
    const { halt } = await engine.sync({ signal: task.signal });
    if (!files) return;
    if (stopsEverything(halt)) {
      return add('files', await listWorkspace(link.files), 'file', `with no local copy. ${halt.message}`);
    }
    const only = engine.sandboxOnly();
    add('unsynced', only.unsynced, 'change', 'not brought back');
    add('skipped', only.skipped, 'skipped file', 'found only in the sandbox');
    const isHome = only.repositories.includes('.git') && (await isRepositoryHome(link));
    add(
      'repositories',
      only.repositories.filter((path) => !(isHome && path === '.git')),
      'git folder',
      'made in the sandbox, with any commits',
    );
    add('ignored', only.ignored, 'ignored path', 'that sync does not bring back');
  });
  await check('programs', async () =>
    add('programs', await listPrograms(sandbox, link), 'program', 'running'),
  );
  return losses;
}

export function unknownLoss(what: string, error: unknown): Loss {
  const summary = `Its ${what} could not be checked: ${messageOf(error)}`;
  return { kind: 'unknown', summary, items: [what], blocking: true };
}

export function exceeds(losses: Loss[], accepted: Loss[]): boolean {
  return losses.some(({ kind, items, blocking }) => {
    const seen = new Set(accepted.filter((loss) => loss.kind === kind).flatMap((loss) => loss.items));
    return blocking && items.some((item) => !seen.has(item));
  });
}

async function listWorkspace(files: Files): Promise<string[]> {
  const found: string[] = [];
  let folders = [''];
  for (let visited = 0; folders.length > 0 && found.length + visited < LISTED_FILES;) {
    const next: string[] = [];
    visited += folders.length;
    for await (const part of files.scan(folders)) {
      if (isTrouble(part)) found.push(part.folder);
      else
        for (const { name, kind } of part.entries)
          (kind === 'folder' ? next : found).push(joinPath(part.folder, name));
      if (found.length + next.length > LISTED_FILES) return gitLast([...new Set([...found, ...folders])]);
    }
    folders = next;
  }
  return gitLast([...found, ...folders]);
}

/** A dialog shows only the first few, and git's own files would crowd out the user's. */
function gitLast(paths: string[]): string[] {
  const isGits = (path: string) => Number(path.split('/').includes('.git'));
  return paths.sort().sort((a, b) => isGits(a) - isGits(b));
}
