// What a destroy would discard.
import { HOME_PREFIX } from '../../../client/losses';
import type { Loss } from '../../../client/model';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { isTrouble, type Files } from '../../../sandbox/files';
import { joinPath } from '../../../sandbox/paths';
import { stopsEverything } from '../../../sandbox/sync';
import { count, listed } from '../../../sandbox/text';
import { atMost } from '../../../sandbox/waiting';
import type { ServiceContext } from '../../contract/feature';
import { unknownLoss, type SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import { listPrograms } from '../../processes/list-programs';
import type { GitFeature } from '../git';
import type { SyncFeature } from '../sync';
import { listHome, markBrought } from './home';

/** Past this many files, the folders that are left stand for what they hold. */
const LISTED_FILES = 1000;
const NAMED_TOOLS = 5;
/** A boot waits no longer to learn what the home folder came with. */
const MARK_MS = 5000;

interface Uses {
  sync: Pick<SyncFeature, 'engineOf'>;
  git: Pick<GitFeature, 'withoutCommitted'>;
}

export function lossesFeature(service: Pick<ServiceContext, 'perSandbox'>, uses: Uses) {
  service.perSandbox((sandbox): SandboxPart => {
    let isMarked = false;
    return {
      async attach(session) {
        // What an adopted sandbox holds is somebody's work.
        if (isMarked || !sandbox.firstBoot || sandbox.record.adopted) return;
        isMarked = true;
        if (session.sandbox.posix && !sandbox.provider.keepsHome) await atMost(MARK_MS, markBrought(session));
      },
      findLosses: (...args) => findLosses(uses, sandbox, ...args),
    };
  });
  return {
    /** The caller closes it. */
    async homeFiles(session: SandboxSession) {
      const home = await listHome(session);
      if (home) return session.filesAt(home.path);
      throw new SandpiperError(
        'not-found',
        "The sandbox's home folder is gone, so nothing was saved from it.",
      );
    },
  };
}

export type LossesFeature = ReturnType<typeof lossesFeature>;

/** Syncs first. */
async function findLosses(
  { sync, git }: Uses,
  sandbox: SandboxContext,
  session: SandboxSession,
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
    if (!sandbox.record.sync) {
      if (files)
        add('files', await listWorkspace(session.files), 'file', 'in a sandbox with no synced folder');
      return;
    }
    task.progress('Syncing');
    const engine = await sync.engineOf(sandbox);
    const { halt } = await engine.sync({ signal: task.signal });
    if (!files) return;
    if (stopsEverything(halt)) {
      return add('files', await listWorkspace(session.files), 'file', `with no local copy. ${halt.message}`);
    }
    const only = await git.withoutCommitted(sandbox, session, engine.sandboxOnly());
    add('unsynced', only.unsynced, 'change', 'not brought back');
    add('skipped', only.skipped, 'skipped file', 'found only in the sandbox');
    add('repositories', only.repositories, 'git folder', 'made in the sandbox, with any commits');
    add('ignored', only.ignored, 'ignored path', 'that sync does not bring back');
  });
  await check('programs', async () => {
    const programs = (await listPrograms(sandbox, session)).map(({ name, pid }) => `${name} (${pid})`);
    add('programs', programs, 'program', 'running');
  });
  if (!files || sandbox.provider.keepsHome) return losses;

  let unchecked = 'anything outside its workspace.';
  try {
    const home = session.sandbox.posix ? await listHome(session) : undefined;
    const spelled = (names: string[] = []) => names.map((name) => HOME_PREFIX + name);
    add(
      'home-repositories',
      spelled(home?.repositories),
      'git project',
      'in its home folder, with work that no remote has',
    );
    add('home', spelled(home?.files), 'path', 'in its home folder');
    const tools = listed(spelled(home?.tools.slice(0, NAMED_TOOLS)));
    if (home) {
      unchecked =
        `hidden files and installed tools in its home folder${tools && ` (such as ${tools})`}, ` +
        'and anything outside that and its workspace, such as /tmp.';
    }
  } catch (error) {
    task.signal.throwIfAborted();
    unchecked += ` Its home folder could not be listed: ${messageOf(error)}`;
  }
  losses.push({ kind: 'unchecked', summary: `Not checked: ${unchecked}`, items: [], blocking: false });
  return losses;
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
