// What a sandbox has changed in its workspace: what sync brought back, and what it did not.
import { describeKindChange } from '../../../client/entry-kinds';
import type { FileVersion } from '../../../client/patch/change';
import { readableDiff } from '../../../client/patch/readable';
import { FILE_STATES, type Findings, type ReportedFile } from '../../../sandbox/report';
import { nameOf } from '../../../sandbox/paths';
import type { PendingChange } from '../../../sandbox/sync';
import type { FolderSync } from '../../../sync/folder-sync';

const MOST_FILES = 1000;
const MOST_DIFFS = 50;
const LARGEST_COMPARED_BYTES = 2 ** 20;
const DIFF_BYTES = 32 * 1024;
const ABSENT: FileVersion = { kind: 'absent', content: new Uint8Array() };
const MADE_REPOSITORY = 'Git would obey its hooks and its configuration';

export interface FileSources {
  engine: FolderSync;
  /** The user's last version of a file that this sandbox replaced. */
  usersVersion: (path: string, maxBytes: number) => Promise<FileVersion | undefined>;
  /** Whether the sandbox's side can be read now. */
  isConnected: boolean;
  /** Nobody has given it a repository. */
  startedWithoutGit: boolean;
}

export class ChangedFiles {
  private readonly synced = new Map<string, ReportedFile>();
  private omitted = 0;
  /** By the version of a pending change. They outlast the connection. */
  private diffs = new Map<string, string | undefined>();

  /** What an earlier service knew. */
  constructor(earlier: readonly ReportedFile[] = []) {
    for (const file of earlier) if (file.state === 'synced') this.synced.set(file.path, file);
  }

  noteSynced(path: string, latest: ReportedFile['effect']): void {
    const first = this.synced.get(path)?.effect;
    if (first === 'add' && latest === 'delete') return void this.synced.delete(path);
    // A flood of new files must not hide what happened to the user's own.
    if (!first && this.synced.size >= MOST_FILES * (latest === 'add' ? 1 : 2)) return void this.omitted++;
    const effect = first === 'add' ? 'add' : first && latest === 'add' ? 'modify' : latest;
    this.synced.set(path, { path, effect, state: 'synced' });
  }

  async find(sources: FileSources): Promise<Findings<'files'>> {
    const { engine } = sources;
    const pending = new Map(engine.pending().map((change) => [change.path, change]));
    const all = this.listAll(sources, pending).sort(worstFirst);
    const items = all.slice(0, MOST_FILES);
    const diffs = new Map<string, string | undefined>();
    for (const file of items.slice(0, MOST_DIFFS)) {
      const change = pending.get(file.path);
      if (change) {
        file.diff =
          this.diffs.get(change.version) ?? (await pendingDiff(sources, change).catch(() => undefined));
        diffs.set(change.version, file.diff);
      } else if (file.state === 'synced')
        file.diff ??= await syncedDiff(sources, file).catch(() => undefined);
    }
    this.diffs = diffs;
    const { error, halt } = engine.status;
    const trouble = error ?? halt?.message;
    const gap = trouble && `Sync could not compare everything: ${trouble}`;
    return { items, source: 'inside', gap, omitted: all.length - items.length + this.omitted };
  }

  private listAll({ engine, startedWithoutGit }: FileSources, pending: Map<string, PendingChange>) {
    const holdReason = engine.holdReasons();
    const only = engine.sandboxOnly();
    const files = [...this.synced.values()].filter(({ path }) => !pending.has(path));
    for (const { path, effect } of pending.values()) files.push({ path, effect, state: 'waiting' });
    for (const file of files) file.held = holdReason(file.path);
    for (const { path, effect } of engine.unsent())
      files.push({ path, effect, state: 'skipped', held: holdReason(path) });
    for (const { path, side, reason } of engine.skipped())
      if (side === 'sandbox')
        files.push({ path, effect: 'add', state: 'skipped', held: `It ${reason.split(':')[0]}` });
    for (const path of only.repositories) {
      if (path !== '.git') files.push({ path, effect: 'add', state: 'ignored' });
      else if (startedWithoutGit)
        files.push({ path, effect: 'add', state: 'skipped', held: MADE_REPOSITORY });
    }
    for (const path of only.ignored) files.push({ path, effect: 'add', state: 'ignored' });
    return files;
  }
}

function worstFirst(a: ReportedFile, b: ReportedFile): number {
  const rank = ({ held, effect, state, path }: ReportedFile) =>
    state === 'ignored' ? 3 + Number(nameOf(path) === '__pycache__') : held ? 0 : effect === 'add' ? 2 : 1;
  const byState = FILE_STATES.indexOf(a.state) - FILE_STATES.indexOf(b.state);
  return rank(a) - rank(b) || byState || (a.path < b.path ? -1 : 1);
}

async function pendingDiff({ engine, isConnected }: FileSources, { path, version, kinds }: PendingChange) {
  if (!isConnected || !kinds) return undefined;
  const read = async (side: 'local' | 'sandbox') => ({
    kind: kinds[side],
    content: await engine.readVersion(path, side, version, LARGEST_COMPARED_BYTES),
  });
  return diffOf(path, await read('local'), await read('sandbox'));
}

/** There is none once the user has edited the file again, as it would show their edit as the sandbox's. */
async function syncedDiff({ engine, usersVersion }: FileSources, { path, effect }: ReportedFile) {
  const after = effect === 'delete' ? ABSENT : await engine.readWritten(path, LARGEST_COMPARED_BYTES);
  const before = after && (await usersVersion(path, LARGEST_COMPARED_BYTES));
  return after && (before ?? effect === 'add') ? diffOf(path, before ?? ABSENT, after) : undefined;
}

function diffOf(path: string, before: FileVersion, after: FileVersion): string {
  const [, ...lines] = readableDiff({ path, before, after }, { maxBytes: DIFF_BYTES });
  // Contents alone do not show that a file was made a link or a program.
  const isPlain = [before, after].every(({ kind }) => kind === 'file' || kind === 'absent');
  const kinds = isPlain ? undefined : describeKindChange(before.kind, after.kind);
  return [...(kinds ? [`(${kinds})`] : []), ...lines.map(({ text }) => text)].join('\n');
}
