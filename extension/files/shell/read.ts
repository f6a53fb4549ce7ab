import { FileError } from '../../sandbox/errors';
import { type Entry, type FileEntry, isTrouble, type OpenFile, type Trouble } from '../../sandbox/files';
import { parseRecords } from './records';
import type { RemoteShell } from './remote-shell';
import { type Scanner, PATHS_PER_TRIP } from './scan';
import { problemIn, slices, word } from './syntax';

/** A file that changed since its `stat` gets this many more. */
const RETRIES = 2;

interface Wanted {
  path: string;
  entry: FileEntry;
}

/** Sizes come from a `stat` beforehand. A second one, after the bytes, proves that they are of that version. */
export class Reader {
  constructor(
    private readonly remote: RemoteShell,
    private readonly scanner: Scanner,
  ) {}

  async *read(paths: readonly string[], retries = RETRIES): AsyncGenerator<OpenFile | Trouble> {
    const { chunkBytes } = this.remote.carrier;
    for (const some of slices(paths, PATHS_PER_TRIP)) {
      const answers = await this.scanner.stat(some);
      let group: (Wanted | Trouble)[] = [];
      let bytes = 0;
      for (const [index, path] of some.entries()) {
        const next = wanted(path, answers[index]);
        const size = isTrouble(next) ? 0 : next.entry.size;
        if (bytes + size > chunkBytes) {
          yield* this.readGroup(group, retries);
          [group, bytes] = [[], 0];
        }
        if (!isTrouble(next) && size > chunkBytes) {
          yield { entry: next.entry, content: this.inChunks(next) };
        } else {
          group.push(next);
          bytes += size;
        }
      }
      yield* this.readGroup(group, retries);
    }
  }

  private async *readGroup(group: (Wanted | Trouble)[], retries: number): AsyncGenerator<OpenFile | Trouble> {
    const files = group.filter((item): item is Wanted => !isTrouble(item));
    const size = files.reduce((sum, { entry }) => sum + entry.size, 0);
    const bytes =
      files.length > 0 ? await this.fetch(files, 'plain "$@" | xargs -0 -r cat', size) : Buffer.alloc(0);
    if (!isTrouble(bytes)) {
      let offset = 0;
      for (const item of group) {
        yield isTrouble(item)
          ? item
          : { entry: item.entry, content: [bytes.subarray(offset, (offset += item.entry.size))] };
      }
    } else if (group.length > 1) {
      // One bad file shifts the bytes of all that follow it.
      for (const half of slices(group, Math.ceil(group.length / 2))) yield* this.readGroup(half, retries);
    } else if (bytes.problem === 'changed' && retries > 0) {
      yield* this.read(
        files.map(({ path }) => path),
        retries - 1,
      );
    } else {
      yield bytes;
    }
  }

  private async *inChunks(file: Wanted): AsyncGenerator<Uint8Array> {
    const { chunkBytes } = this.remote.carrier;
    for (let index = 0, left = file.entry.size; left > 0; index++, left -= chunkBytes) {
      const command = `plain "$1" >/dev/null && dd if="$1" bs=${chunkBytes} skip=${index} count=1`;
      const bytes = await this.fetch([file], command, Math.min(left, chunkBytes));
      if (isTrouble(bytes)) throw new FileError(bytes.problem, file.path);
      yield bytes;
    }
  }

  private async fetch(files: Wanted[], command: string, size: number): Promise<Buffer | Trouble> {
    const { stat } = await this.remote.dialect();
    const output = await this.remote.run(
      `plain() { for p; do folder "\${p%/*}" && [ -f "$p" ] && [ ! -L "$p" ] && printf '%s\\0' "$p"; done; }`,
      `set -- ${files.map(({ path }) => word(path)).join(' ')}`,
      `{ errors=$({ { ${command}; } | head -c ${size + 1} >&3; } 2>&1); } 3>&1`,
      `printf '\\0%s\\0' "$errors"`,
      `plain "$@" | xargs -0 -r ${stat.record}`,
    );
    const errorsEnd = output.lastIndexOf(0);
    const bytesEnd = output.lastIndexOf(0, errorsEnd - 1);
    const after = parseRecords(output.subarray(errorsEnd + 1));
    if (files.some(({ path, entry }) => after.get(path)?.stamp !== entry.stamp))
      return { problem: 'changed' };
    if (bytesEnd !== size) return { problem: problemIn(output.toString('utf8', bytesEnd + 1, errorsEnd)) };
    return output.subarray(0, size);
  }
}

function wanted(path: string, answer: Entry | Trouble | undefined): Wanted | Trouble {
  if (answer && isTrouble(answer)) return answer;
  return answer?.kind === 'file' ? { path, entry: answer } : { problem: 'not-file' };
}
