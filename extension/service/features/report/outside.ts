// What has changed in a sandbox outside its workspace, by the change times of its files.
import { unseen, OUTSIDE_KINDS, type Findings, type ReportedPlace } from '../../../sandbox/report';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';
import { classify } from './places';

const MARKER = '.sandpiper-started';
const KNOWS_CHANGE_TIMES = `find ${MARKER} -cnewer ${MARKER} > /dev/null 2>&1`;
const PLACES_PER_KIND = 200;
const MOST_BYTES = 256 * 2 ** 20;
const LONGEST_PATH = 4096;

/**
 * Prints the home folder, and then each changed file. It looks on every disk that can be written, or without /proc in
 * the two folders that can. Where find knows no change times, as in BusyBox, it says so first.
 */
const LIST = `
cd "$HOME" 2>/dev/null && [ -f ${MARKER} ] || exit 0
home=$(pwd -P); workspace=$(cd "$1" 2>/dev/null && pwd -P) || workspace=$1
set -- "$home" "\${TMPDIR:-/tmp}"
if [ -r /proc/mounts ]; then
  set --
  while read -r _ folder type flags _; do
    case $folder/:$type in /proc/* | /sys/* | "$workspace"/* | *:devpts | *:mqueue | *:devtmpfs) continue ;; esac
    case $flags in rw*) set -- "$@" "$folder" ;; esac
  done < /proc/mounts
fi
newer=-cnewer; ${KNOWS_CHANGE_TIMES} || newer=-newer
printf '%s\\0' "$newer" "$home"
find "$@" -xdev -path "$workspace" -prune -o '(' -type f -o -type l ')' $newer ${MARKER} -print0 2> /dev/null
true`;

/** Why it is not looked at, if it is not. */
export function whyUnseen({ record, provider }: SandboxContext, session: SandboxSession): string | undefined {
  if (provider.keepsHome || !record.isolated || !session.sandbox.posix)
    return 'It shares its computer with other work, whose changes cannot be told from its own.';
  return undefined;
}

/** What changes from now on counts. BusyBox compares whole seconds, so with `exactly` it is waited for. */
export async function markStart(session: SandboxSession, { exactly = false } = {}): Promise<void> {
  const wait = exactly ? ` && { ${KNOWS_CHANGE_TIMES} || sleep 1; }` : '';
  await session.control(['sh', '-c', `cd "$HOME" && rm -f ${MARKER} && : > ${MARKER}${wait}`]);
}

export async function findOutside(
  runScript: CommandsFeature['runScript'],
  sandbox: SandboxContext,
  session: SandboxSession,
  task: Task,
): Promise<Findings<'outside'>> {
  const reason = whyUnseen(sandbox, session);
  if (reason) return unseen(reason);
  task.progress('Looking outside the workspace');
  const heading: string[] = [];
  const places = new Places();
  const decoder = new TextDecoder();
  let rest = '';
  const onOutput = async (bytes: Uint8Array) => {
    const records = (rest + decoder.decode(bytes, { stream: true })).split('\0');
    rest = (records.pop() ?? '').slice(0, LONGEST_PATH);
    for (const record of records) {
      const home = `${heading[1]}/`;
      if (heading.length < 2) heading.push(record);
      else
        places.add(
          (record.startsWith(home) ? `~/${record.slice(home.length)}` : record).slice(0, LONGEST_PATH),
        );
    }
  };
  const run = { script: LIST, args: [session.sandbox.root], onOutput, limitBytes: MOST_BYTES };
  const { truncated } = await runScript(sandbox, run, task);
  if (heading.length < 2) return unseen(`Its ~/${MARKER}, which tells old files from new, is missing.`);
  const gap = truncated
    ? 'There was more than can be listed.'
    : heading[0] === '-newer'
      ? 'Its find knows only the times that a program may set, so a backdated file is missed.'
      : undefined;
  return { items: places.list(), source: 'inside', gap, omitted: places.omitted };
}

class Places {
  omitted = 0;
  private readonly byKind = new Map(OUTSIDE_KINDS.map((kind) => [kind, new Map<string, ReportedPlace>()]));

  add(file: string): void {
    const place = classify(file);
    const known = place && this.byKind.get(place.kind);
    if (!place || !known) return;
    const { kind, group } = place;
    const files = (known.get(group)?.files ?? 0) + 1;
    if (files === 1 && known.size >= PLACES_PER_KIND) this.omitted++;
    else known.set(group, { path: files === 1 && kind === 'other' ? file : group, kind, files });
  }

  list(): ReportedPlace[] {
    const byPath = (a: ReportedPlace, b: ReportedPlace) => (a.path < b.path ? -1 : 1);
    return [...this.byKind.values()].flatMap((places) => [...places.values()].sort(byPath));
  }
}
