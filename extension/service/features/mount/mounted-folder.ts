import { FileError, SandpiperError } from '../../../sandbox/errors';
import {
  isTrouble,
  type Change,
  type Content,
  type Entry,
  type Files,
  type NamedEntry,
} from '../../../sandbox/files';
import { checkedPath, isWithin, parentOf } from '../../../sandbox/paths';
import { visibleListings } from './listings';

/** An editor holds a whole file in memory, several times over. */
const LARGEST_FILE_BYTES = 512 * 1024 * 1024;

/** A sandbox's workspace, one path at a time. Trouble with a path is thrown as a `FileError`. */
export class MountedFolder {
  constructor(
    private readonly touch: () => void,
    /** Wakes the sandbox. It is told which folder the client looks into. */
    private readonly files: (lookingInto?: string) => Promise<Files>,
  ) {}

  async stat(path: string): Promise<Entry> {
    const files = await this.files(parentOf(checkedPath(path)));
    return answerFor(path, (await files.stat([path]))[0]);
  }

  async readFolder(path: string): Promise<NamedEntry[]> {
    const files = await this.files(checkedPath(path));
    return answerFor(path, (await visibleListings(files, [path])).get(path));
  }

  async *read(path: string): AsyncIterable<Uint8Array> {
    const files = await this.files(parentOf(checkedPath(path)));
    for await (const answer of files.read([path])) {
      const { entry, content } = answerFor(path, answer);
      if (entry.size > LARGEST_FILE_BYTES) {
        throw new SandpiperError('refused', `${path} is over 512 MB, too large to open. Export it instead.`);
      }
      yield* content;
      return;
    }
    throw new FileError('failed', path);
  }

  async write(
    path: string,
    content: Content,
    options: { size: number; create: boolean; overwrite: boolean },
  ) {
    const { size, create, overwrite } = options;
    const [existing] = await (await this.files()).stat([checkedPath(path)]);
    if (!existing || isTrouble(existing)) {
      if (!create || existing?.problem !== 'absent') answerFor(path, existing);
    } else if (existing.kind !== 'file') {
      // Saving over a link would replace it with a file.
      throw new FileError('not-file', path);
    } else if (create && !overwrite) {
      throw new FileError('exists', path);
    }
    await this.apply({
      op: 'write',
      path,
      guard: create && !overwrite ? 'absent' : 'anything',
      size,
      content,
    });
  }

  async makeFolder(path: string): Promise<void> {
    if (path === '') throw new FileError('exists', path);
    await this.apply({ op: 'mkdir', path });
  }

  async remove(path: string, recursive: boolean): Promise<void> {
    const { kind } = await this.stat(path);
    await this.apply(
      kind === 'folder' ? { op: 'rmdir', path, recursive } : { op: 'remove', path, guard: 'anything' },
    );
  }

  async move(path: string, to: string, overwrite: boolean): Promise<void> {
    if (path === to) return void (await this.stat(path));
    if (isWithin(path, checkedPath(to)) || isWithin(to, path)) throw new FileError('denied', to);
    await this.apply({ op: 'move', path, to, overwrite });
  }

  private async apply(change: Change): Promise<void> {
    if (checkedPath(change.path) === '') throw new FileError('denied', change.path);
    const files = await this.files();
    this.touch();
    answerFor(change.path, (await files.apply([change]))[0]);
    await files.flush();
  }
}

function answerFor<T extends object>(path: string, answer: T | undefined): Exclude<T, { problem: unknown }> {
  if (!answer) throw new FileError('failed', path);
  if (isTrouble(answer)) throw new FileError(answer.problem, path);
  return answer as Exclude<T, { problem: unknown }>;
}
