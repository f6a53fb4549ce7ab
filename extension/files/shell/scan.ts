import { isUtf8 } from 'node:buffer';
import type { FileProblem } from '../../sandbox/errors';
import { type Entry, isTrouble, type NamedEntry, type ScanPart, type Trouble } from '../../sandbox/files';
import { isName, nameOf, parentOf } from '../../sandbox/paths';
import { isPrivate } from '../content';
import { isRacy } from '../stamps';
import { fileEntry, parseClock, parseRecords, PRINT_CLOCK, type StatRecord } from './records';
import type { RemoteShell } from './remote-shell';
import { isUsable, invalidAnswer, problemIn, slices, split, word } from './syntax';

const FOLDERS_PER_TRIP = 500;
export const PATHS_PER_TRIP = 2000;
const MAX_REMEMBERED_TARGETS = 20_000;
const PATH_PROBLEMS: readonly FileProblem[] = ['absent', 'not-folder', 'denied'];

const END = `printf '\\0'`;
const CHILDREN = '-mindepth 1 -maxdepth 1';

function setPaths(paths: readonly string[]): string {
  return `set -- ${paths.map(word).join(' ')}`;
}

/** One line for each of "$@": empty, or why `check` failed. */
function verdicts(check: string): string {
  return `known=; for p; do if ${check}; then echo; else echo "$why"; fi; done; ${END}`;
}

function parseVerdicts(output: Buffer | undefined, count: number): (Trouble | undefined)[] {
  const lines = String(output).split('\n').slice(0, -1);
  if (lines.length !== count) throw invalidAnswer('an answer about other paths');
  return lines.map((line) =>
    line === '' ? undefined : { problem: PATH_PROBLEMS.find((known) => known === line) ?? 'failed' },
  );
}

/** Scans and stats, with one `stat` process for many entries. */
export class Scanner {
  /** By stamp. Reading a link costs a process, which polling would pay again and again. */
  private readonly targets = new Map<string, string>();

  constructor(private readonly remote: RemoteShell) {}

  async *scan(folders: readonly string[]): AsyncGenerator<ScanPart> {
    for (const folder of folders) if (!isUsable(folder)) yield { folder, problem: 'bad-name' };
    for (const some of slices([...new Set(folders)].filter(isUsable), FOLDERS_PER_TRIP))
      yield* this.list(some);
  }

  async stat(paths: readonly string[]): Promise<(Entry | Trouble)[]> {
    const found = new Map<string, Entry | Trouble>();
    for (const some of slices(paths.filter(isUsable), PATHS_PER_TRIP)) await this.statInto(found, some);
    return paths.map((path) => found.get(path) ?? { problem: 'bad-name' });
  }

  private async *list(folders: string[]): AsyncGenerator<ScanPart> {
    const { stat } = await this.remote.dialect();
    const readable = 'folder "$p" && why=denied && [ -r "$p" ]';
    const output = await this.remote.run(
      setPaths(folders),
      PRINT_CLOCK,
      verdicts(readable),
      `for p; do ${readable} && printf '%s\\0' "$p"; done |`,
      `  xargs -0 -r sh -c "exec find \\"\\$@\\" ${CHILDREN} -exec ${stat.record} {} +" sh`,
      `printf '\\0%s\\0' $?`,
      verdicts(readable),
    );
    const [clock, before, listing, status, after] = split(output, '\0');
    const [troubleBefore, troubleAfter] = [before, after].map((part) => parseVerdicts(part, folders.length));
    const troubles = folders.map((_, index) => troubleBefore?.[index] ?? troubleAfter?.[index]);
    const whole = String(status) === '0';
    if (!whole && folders.length > 1) {
      for (const half of slices(folders, Math.ceil(folders.length / 2))) yield* this.list(half);
      return;
    }

    const children = new Map(folders.map((folder) => [folder, [] as NamedEntry[]]));
    const entries = await this.describe(parseRecords(listing), parseClock(clock));
    for (const [path, entry] of entries) {
      const [name, siblings] = [nameOf(path), children.get(parentOf(path))];
      if (!siblings || !isName(name) || path.startsWith('/'))
        throw invalidAnswer('a listing with a path that was not asked for');
      siblings.push({ ...entry, name });
    }
    for (const [index, [folder, found]] of [...children].entries()) {
      yield {
        folder,
        ...(troubles[index] ?? (whole ? { entries: found } : await this.complete(folder, found))),
      };
    }
  }

  /** After `stat` has failed on something. An entry that it left out must not pass for deleted. */
  private async complete(folder: string, found: NamedEntry[]): Promise<{ entries: NamedEntry[] } | Trouble> {
    const output = await this.remote.run(
      `folder ${word(folder)} && find ${word(folder)} ${CHILDREN} -print0; printf $?`,
    );
    const paths = split(output, '\0').map(String);
    if (paths.pop() !== '0') return { problem: 'failed' };
    const listed = new Set(found.map(({ name }) => name));
    const missing = paths.map((path) => path.slice('./'.length)).filter((path) => !listed.has(nameOf(path)));
    const more = (await this.stat(missing)).flatMap((answer, index): NamedEntry[] => {
      const name = nameOf(missing[index] ?? '');
      if (!isName(name)) throw invalidAnswer('a listing with a path that was not asked for');
      if (!isTrouble(answer)) return [{ ...answer, name }];
      return answer.problem === 'absent' ? [] : [{ kind: 'unreadable', name }];
    });
    return { entries: [...found, ...more] };
  }

  private async statInto(found: Map<string, Entry | Trouble>, paths: string[]): Promise<void> {
    const { stat } = await this.remote.dialect();
    const reachable = 'folder "${p%/*}"';
    const output = await this.remote.run(
      setPaths(paths),
      PRINT_CLOCK,
      verdicts(reachable),
      `{ errors=$(for p; do ${reachable} && printf '%s\\0' "$p"; done | xargs -0 -r ${stat.record} 2>&1 >&3); } 3>&1`,
      `printf '\\0%s\\0' "$errors"`,
      // Only for the root, where sync needs it, because it costs a process.
      paths.includes('') ? `folder . && ${stat.identity} .` : '',
    );
    const [clock, checks, listing, errors, identity] = split(output, '\0');
    const troubles = parseVerdicts(checks, paths.length);
    const entries = await this.describe(parseRecords(listing), parseClock(clock));
    const root = entries.get('');
    if (root?.kind === 'folder' && identity?.length) root.identity = String(identity).trim();
    const missing = paths.filter((path, index) => {
      const answer = troubles[index] ?? entries.get(path);
      found.set(path, answer ?? { problem: 'absent' });
      return !answer;
    });
    // Only the system's own word proves absence.
    if (String(errors).split('No such file or directory').length > missing.length) return;
    if (missing.length === 1) found.set(missing[0] ?? '', { problem: problemIn(String(errors)) });
    else for (const half of slices(missing, Math.ceil(missing.length / 2))) await this.statInto(found, half);
  }

  private async describe(records: Map<string, StatRecord>, now: number): Promise<Map<string, Entry>> {
    const links = [...records.values()].filter(({ kind }) => kind === 'link');
    const targets = await this.targetsOf(links, now);
    const entryOf = (record: StatRecord): Entry => {
      const { kind, stamp, mtimeMs } = record;
      if (kind === 'file') return fileEntry(record, now);
      if (kind === 'folder') return { kind, mtimeMs, private: isPrivate(record.mode) || undefined };
      if (kind !== 'link') return { kind };
      const target = targets.get(record);
      return target === undefined
        ? { kind: 'unreadable' }
        : { kind, stamp, racy: isRacy(record, now), target };
    };
    return new Map([...records].map(([path, record]) => [path, entryOf(record)]));
  }

  private async targetsOf(links: StatRecord[], now: number): Promise<Map<StatRecord, string | undefined>> {
    const targets = new Map(links.map((link) => [link, this.targets.get(link.stamp)]));
    const unknown = links.filter((link) => targets.get(link) === undefined && isUsable(link.path));
    if (this.targets.size > MAX_REMEMBERED_TARGETS) this.targets.clear();
    for (const some of slices(unknown, PATHS_PER_TRIP)) {
      const output = await this.remote.run(
        setPaths(some.map(({ path }) => path)),
        `for p; do readlink -n "$p"; ${END}; done`,
      );
      const answers = split(output, '\0');
      for (const [index, link] of some.entries()) {
        const bytes = answers[index];
        if (!bytes?.length || !isUtf8(bytes)) continue;
        targets.set(link, bytes.toString());
        if (!isRacy(link, now)) this.targets.set(link.stamp, bytes.toString());
      }
    }
    return targets;
  }
}
