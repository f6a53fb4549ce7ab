// A machine keeps the agent that it was made with. This stands in for what one of revision 0 lacks.
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type Applied, type Change, type Entry, type Files, isTrouble, type Trouble } from '../sandbox/files';
import { runPiped } from '../sandbox/piped';
import type { Sandbox } from '../sandbox/provider';

type Shell = Pick<Sandbox, 'spawn' | 'root'>;

/** Prints a program and a path, each ended by a NUL, for each file that is open for writing. A link in `fd` has the access's mode. */
const LIST_WRITERS = String.raw`find /proc/[0-9]*/fd -type l -perm -200 -lname "$0/*" -printf '%h/%l\n' 2>/dev/null |
  while IFS= read -r line; do read -r name < "${'$'}{line%%/fd/*}/comm"; printf '%s\0%s\0' "$name" "${'$'}{line#*/fd/"$0"/}"; done`;
const MAX_LISTING_BYTES = 1024 * 1024;
const LISTING_TIMEOUT_MS = 30_000;
const LISTING_LASTS_MS = 2000;

/** Files arrive there with the usual permissions and the present time. It has only one user anyway. */
export function firstRevisionFiles(files: Required<Files>, shell: Shell): Required<Files> {
  return {
    async *scan(folders) {
      for await (const part of files.scan(folders)) {
        if (!isTrouble(part)) part.entries.forEach(notePrivacy);
        yield part;
      }
    },
    stat: async (paths) => (await files.stat(paths)).map(notePrivacy),
    async *read(paths) {
      for await (const file of files.read(paths)) {
        if (!isTrouble(file)) notePrivacy(file.entry);
        yield file;
      }
    },
    apply: (changes) => apply(files, shell, changes),
    flush: () => files.flush(),
    watch: (listener) => files.watch(listener),
    patches: false,
  };
}

/** That agent's stamp has the mode as its third part, in hexadecimal with the lowest digit first. */
function notePrivacy(entry: Entry | Trouble): Entry | Trouble {
  if (!isTrouble(entry) && entry.kind === 'file' && /^\w*-\w*-0[048c]\w+-/.test(entry.stamp))
    entry.private = true;
  return entry;
}

async function apply(
  files: Files,
  shell: Shell,
  changes: Iterable<Change> | AsyncIterable<Change>,
): Promise<(Applied | Trouble)[]> {
  /** Undefined where the agent answers. */
  const own: (Applied | Trouble | undefined)[] = [];
  let listing: { writers: Map<string, string>; at: number } | undefined;

  async function answerFor(change: Change): Promise<Applied | Trouble | undefined> {
    if (change.op === 'restrict') return {};
    if (change.op !== 'probe' && !('guard' in change && typeof change.guard === 'object')) return undefined;
    if (!listing || performance.now() > listing.at + LISTING_LASTS_MS)
      listing = { writers: await listWriters(shell), at: performance.now() };
    const program = listing.writers.get(change.path);
    if (program !== undefined) return { problem: 'busy', program };
    return change.op === 'probe' ? {} : undefined;
  }

  async function* known(): AsyncGenerator<Change> {
    for await (const change of changes) {
      const answer = await answerFor(change);
      own.push(answer);
      if (answer) continue;
      if (change.op === 'write') yield { ...change, private: undefined, mtimeMs: undefined };
      else yield change.op === 'mkdir' ? { ...change, private: undefined } : change;
    }
  }

  const answers = (await files.apply(known())).reverse();
  return own.map((answer) => answer ?? answers.pop() ?? { problem: 'failed' });
}

async function listWriters(shell: Shell): Promise<Map<string, string>> {
  const output = new PassThrough();
  const argv = ['sh', '-c', `${LIST_WRITERS} | head -c ${MAX_LISTING_BYTES}`, shell.root];
  const signal = AbortSignal.timeout(LISTING_TIMEOUT_MS);
  const [listing] = await Promise.all([
    text(output),
    runPiped(shell, { argv, output, purpose: 'find out which files are being written', signal }),
  ]);
  return new Map(
    [...listing.matchAll(/([^\0]*)\0([^\0]*)\0/g)].map(([, program = '', path = '']) => [path, program]),
  );
}
