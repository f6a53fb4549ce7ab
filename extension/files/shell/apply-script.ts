import type { Change, Guard } from '../../sandbox/files';
import { joinPath, nameOf, parentOf } from '../../sandbox/paths';
import { modeFor, type Write } from '../content';
import { temporaryName } from '../names';
import { APPLY_LIBRARY } from './apply-library';
import { MAX_MEMBER_NAME_BYTES, type Member } from './archive';
import { inodeIn, permissionsIn } from './records';
import type { Dialect } from './remote-shell';
import { quote, slices, word } from './syntax';
import { USERS_LIBRARY } from './users-library';
import { folded, wavesOf } from './waves';

/** Keeps the moment between a guard and its rename short, and a command line too. */
const PATHS_PER_PROCESS = 100;

export interface Step {
  /** Its place among the answers. */
  id: number;
  change: Change;
  /** Of a write: its content, or the name of the file in the root that holds it. */
  body?: Uint8Array | string;
}

/**
 * Files and links are made in a staging folder on the workspace's mount, under their final names, so that one `mv`
 * renames all that go to the same folder. They are left alone for a tick of the clock first. An entry whose
 * mtime lies between the marks `began` and `ended` is therefore ours, and no later write can pass for it.
 */
export class ApplyScript {
  readonly members: Member[] = [];
  readonly waves: Step[][];
  readonly stage: string;
  private readonly archived: number[] = [];
  private readonly staging: string[] = [];
  private readonly acting: string[] = [];
  private groups = 0;

  constructor(
    steps: readonly Step[],
    private readonly dialect: Dialect,
  ) {
    this.stage = joinPath(dialect.scratch, temporaryName());
    this.waves = wavesOf(steps);
    for (const [index, wave] of this.waves.entries()) this.addWave(wave, index);
  }

  /** `archive` names the uploaded `members`, and gives their checksum. */
  lines(archive: { name: string; sum: string } | undefined, leftovers: string[]): string[] {
    const { record, mode } = this.dialect.stat;
    const dates = this.members.every(({ mtimeMs }) => mtimeMs !== undefined) ? '' : 'm';
    const unpack = archive && [
      `unpack() { case $(sum < ${word(archive.name)}) in ${archive.sum}*) ;; *) return 1;; esac`,
      `  (umask 0; cd "$stage" && exec tar -x${dates}of ../${nameOf(archive.name)}); }`,
      `attempt '${this.archived.join(' ')}' unpack || rm -rf "$stage"/[0-9]*`,
    ];
    const staged = this.waves.flat().filter(({ change }) => change.op === 'write' || change.op === 'link');
    const stage = [
      `if ! folder .; then say '${idsOf(staged)}' $why`,
      `elif attempt '${idsOf(staged)}' mkdir -m 700 "$stage"; then`,
      'true > "$stage/began"',
      ...(unpack ?? []),
      ...this.staging,
      `true > "$stage/ended" && sleep 0.02 && { printf marks:; ${record} "$stage/began" "$stage/ended"; printf '\\0'; }`,
      'fi',
    ];
    return [
      APPLY_LIBRARY,
      USERS_LIBRARY,
      `record_of() { ${record} "$1"; }`,
      `mode_of() { ${mode} "$1"; }`,
      `stage=${word(this.stage)}`,
      ...(staged.length > 0 ? stage : []),
      this.waves.flat().some(({ change }) => concernsOthers(change)) ? 'survey' : '',
      ...this.acting,
      ...(staged.length > 0 ? [`folder . && rm -rf "$stage" ${leftovers.map(word).join(' ')}`] : []),
    ];
  }

  private addWave(wave: Step[], index: number): void {
    const only = (...ops: Change['op'][]) => wave.filter(({ change }) => ops.includes(change.op));
    const depth = ({ change }: Step) => change.path.split('/').length;
    const parent = ({ change }: Step) => parentOf(change.path);
    const recursive = ({ change }: Step) => change.op === 'rmdir' && change.recursive === true;
    const isPrivate = ({ change }: Step) => change.op === 'mkdir' && change.private === true;
    const call = (name: string) => (step: Step) => `${name} ${step.id} ${word(step.change.path)}`;

    const shallowFirst = only('mkdir').sort((a, b) => depth(a) - depth(b));
    for (const group of grouped(shallowFirst, (step) => `${depth(step)} ${isPrivate(step)}`)) {
      const command = group.some(isPrivate) ? `'mkdir -m 700'` : 'mkdir';
      this.acting.push(...group.map(call('make_folder')), `commit ${command} real_folder ok`);
    }
    this.acting.push(...only('probe').map(call('probe')), ...only('restrict').map(call('restrict')));
    const puts = only('write', 'link');
    for (const group of grouped(puts, parent)) this.addPuts(group);
    if (puts.length > 0) {
      const paths = puts.map(({ change }) => word(change.path)).join(' ');
      this.acting.push(
        `printf wave${index}:; printf '%s\\0' ${paths} | xargs -0 ${this.dialect.stat.record}; printf '\\0'`,
      );
    }
    for (const group of grouped(only('remove'), parent)) {
      const calls = group.map(
        ({ id, change }) => `unlink_one ${id} ${guardWord(change)} ${word(change.path)}`,
      );
      this.acting.push(this.readStamps(group), ...calls, `commit 'rm -f' gone ok`);
    }
    const deepFirst = only('rmdir').sort((a, b) => depth(b) - depth(a));
    for (const group of grouped(deepFirst, (step) => `${depth(step)} ${recursive(step)}`)) {
      this.acting.push(
        ...group.map(call('drop_folder')),
        `commit ${group.some(recursive) ? `'rm -rf'` : 'rmdir'} gone ok`,
      );
    }
    for (const { id, change } of wave) {
      if (change.op !== 'move') continue;
      const { path, to, overwrite } = change;
      const respelled = path !== to && folded(path) === folded(to);
      const aside = joinPath(parentOf(to), temporaryName());
      this.acting.push(`move ${id} ${word(path)} ${word(to)} ${overwrite} ${respelled} ${word(aside)}`);
    }
  }

  private addPuts(group: Step[]): void {
    const shelf = this.groups++;
    const calls: string[] = [];
    let target = '';
    for (const step of group) {
      const { id, change } = step;
      const member = `${shelf}/${nameOf(change.path)}`;
      const staged = `"$stage"/${quote(member)}`;
      const makeShelf = `[ -d "$stage/${shelf}" ] || mkdir "$stage/${shelf}"`;
      target = parentOf(change.path);
      if (change.op === 'link') {
        this.staging.push(makeShelf, `attempt ${id} ln -s -- ${quote(change.target)} ${staged}`);
      } else if (change.op === 'write') {
        const source = this.addBody(step, change, member);
        if (source)
          this.staging.push(makeShelf, `${source.prepare} attempt ${id} mv ${source.path} ${staged}`);
        if (change.guard === 'anything') {
          this.acting.push(
            `inherit ${id} ${word(change.path)} ${staged} ${change.executable} ${change.private ? '0700' : '0777'}`,
          );
        }
      }
      const guard = guardOf(change);
      const inode = isSave(change) ? quote(typeof guard === 'object' ? inodeIn(guard.stamp) : '') : '';
      calls.push(`put ${id} ${guardWord(change)} ${word(change.path)} ${staged} ${inode}`);
    }
    this.acting.push(
      `afterwards= folder_is_watched=false; watched ${word(target)} && folder_is_watched=true`,
      this.readStamps(group),
      ...calls,
      `into=${word(target)}/; commit 'mv -f' gone unsure '"$into"'`,
      'eval "$afterwards"',
    );
  }

  /** Says where the content is, unless unpacking puts it in its place. */
  private addBody(
    { id, body }: Step,
    change: Write,
    member: string,
  ): { prepare: string; path: string } | undefined {
    const old = typeof change.guard === 'object' ? permissionsIn(change.guard.stamp) : undefined;
    const mode = modeFor(change, old ?? 0o666 & ~this.dialect.umask);
    const { mtimeMs } = change;
    if (typeof body === 'string') {
      const path = word(body);
      const date = mtimeMs === undefined ? '' : `-t ${touchTime(mtimeMs)}`;
      return {
        prepare: `attempt ${id} chmod ${mode.toString(8)} ${path} && touch -c ${date} ${path} &&`,
        path,
      };
    }
    const fits = Buffer.byteLength(member) <= MAX_MEMBER_NAME_BYTES;
    const name = fits ? member : `${id}.long`;
    this.members.push({ name, mode, mtimeMs, bytes: body ?? new Uint8Array() });
    this.archived.push(id);
    return fits ? undefined : { prepare: '', path: `"$stage/${name}"` };
  }

  /** The last path only keeps the shell from trimming a name that ends in a newline. */
  private readStamps(group: Step[]): string {
    const paths = group
      .filter(({ change }) => typeof guardOf(change) === 'object')
      .map(({ change }) => change.path);
    if (paths[0] === undefined) return '';
    return `stamps=; folder ${word(parentOf(paths[0]))} && stamps=$(${this.dialect.stat.record} ${paths.map(word).join(' ')} .)`;
  }
}

function isSave(change: Change): boolean {
  return change.op === 'write' && change.mtimeMs === undefined;
}

function concernsOthers(change: Change): boolean {
  return isSave(change) || change.op === 'probe' || typeof guardOf(change) === 'object';
}

/** As `touch -t` takes it. The scripts run in UTC. */
function touchTime(mtimeMs: number): string {
  const digits = new Date(mtimeMs).toISOString().replace(/\D/g, '');
  return `${digits.slice(0, 12)}.${digits.slice(12, 14)}`;
}

function guardOf(change: Change): Guard {
  return 'guard' in change ? change.guard : 'anything';
}

function guardWord(change: Change): string {
  const guard = guardOf(change);
  return quote(typeof guard === 'object' ? `=${guard.stamp.replaceAll('\0', '')}` : guard);
}

function idsOf(steps: Step[]): string {
  return steps.map(({ id }) => id).join(' ');
}

function grouped(steps: Step[], keyOf: (step: Step) => string | number): Step[][] {
  const groups = new Map<string | number, Step[]>();
  for (const step of steps) {
    const key = keyOf(step);
    if (!groups.get(key)?.push(step)) groups.set(key, [step]);
  }
  return [...groups.values()].flatMap((group) => [...slices(group, PATHS_PER_PROCESS)]);
}
