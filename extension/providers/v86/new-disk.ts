// A new sandbox's disk, which this computer formats. Its workspace can be filled here, many times faster than by the
// emulated machine, so until it is flushed it is a `Files` that takes new files, links and folders.
import { isSendableChange } from '../../agent/files';
import { stampOf } from '../../agent/stamp';
import { exactContent, isPrivate, modeFor } from '../../files/content';
import {
  asTrouble,
  type Applied,
  type Change,
  type Entry,
  type FileEntry,
  type Files,
  type LinkEntry,
  type ScanPart,
  type Trouble,
} from '../../sandbox/files';
import { nameOf, parentOf } from '../../sandbox/paths';
import { MAX_NAME_BYTES } from './ext4/folder';
import { Ext4Writer, isFolder, MAX_TARGET_BYTES, type Folder, type Node } from './ext4/writer';
import type { Store } from './machine/relayed-drive';

/** The agent trusts no stamp whose time is in whole seconds and younger than two. */
const AGE_SECONDS = 3;

export class NewDisk implements Files {
  /** The machine will, so sync must store the signatures of the large files that it writes here. */
  readonly patches = true;
  readonly #writer: Ext4Writer;
  readonly #workspace: Folder;
  #finished: Promise<void> | undefined;

  constructor(store: Pick<Store, 'write' | 'flush'>, diskBytes: number) {
    this.#writer = new Ext4Writer(store, diskBytes, Math.floor(Date.now() / 1000) - AGE_SECONDS);
    this.#workspace = this.#writer.addFolder(this.#writer.root, 'workspace', 0o755);
  }

  async *scan(folders: readonly string[]): AsyncGenerator<ScanPart> {
    for (const folder of folders) {
      const found = this.#findFolder(folder);
      if ('problem' in found) yield { folder, ...found };
      else yield { folder, entries: [...found.children].map(([name, node]) => ({ ...entryOf(node), name })) };
    }
  }

  async stat(paths: readonly string[]): Promise<(Entry | Trouble)[]> {
    return paths
      .map((path) => this.#find(path))
      .map((found) => ('problem' in found ? found : entryOf(found)));
  }

  /** A pass into an empty workspace has nothing to read there. */
  async *read(paths: readonly string[]): AsyncGenerator<Trouble> {
    yield* paths.map(() => ({ problem: 'failed' as const }));
  }

  async apply(changes: Iterable<Change> | AsyncIterable<Change>): Promise<(Applied | Trouble)[]> {
    const answers = [];
    for await (const change of changes) answers.push(await this.#add(change).catch(asTrouble));
    return answers;
  }

  /** Completes the file system. Any later change fails. */
  flush(): Promise<void> {
    return (this.#finished ??= this.#writer.finish());
  }

  async #add(change: Change): Promise<Applied | Trouble> {
    const isAddition =
      change.op === 'mkdir' || change.op === 'link' || (change.op === 'write' && !change.basis);
    if (!isAddition || this.#finished) return { problem: 'failed' };
    const name = nameOf(change.path);
    if (!isSendableChange(change) || Buffer.byteLength(name) > MAX_NAME_BYTES) return { problem: 'bad-name' };
    const parent = this.#findFolder(parentOf(change.path));
    if ('problem' in parent) return parent;
    const isTaken = name === '' || parent.children.has(name);
    if (change.op === 'mkdir' && isTaken) return { problem: 'exists' };
    if (change.op !== 'mkdir' && (isTaken || typeof change.guard === 'object')) return { problem: 'changed' };
    if (!this.#writer.hasRoomFor(change.op === 'write' ? change.size : 1)) return { problem: 'full' };

    if (change.op === 'mkdir') {
      this.#writer.addFolder(parent, name, change.private ? 0o700 : 0o755);
      return {};
    }
    if (change.op === 'link') {
      if (change.target === '' || Buffer.byteLength(change.target) > MAX_TARGET_BYTES)
        return { problem: 'bad-name' };
      return { entry: leafOf(await this.#writer.addLink(parent, name, change.target)) };
    }
    const mtime = change.mtimeMs ? Math.floor(change.mtimeMs / 1000) : undefined;
    const file = await this.#writer.addFile(
      parent,
      name,
      modeFor(change, 0o644),
      exactContent(change),
      mtime,
    );
    return { entry: leafOf(file) };
  }

  #find(path: string): Node | Trouble {
    if (path === '') return this.#workspace;
    const parent = this.#findFolder(parentOf(path));
    return 'problem' in parent ? parent : (parent.children.get(nameOf(path)) ?? { problem: 'absent' });
  }

  #findFolder(path: string): Folder | Trouble {
    const found = this.#find(path);
    return 'problem' in found || isFolder(found) ? found : { problem: 'not-folder' };
  }
}

function entryOf(node: Node): Entry {
  if (!isFolder(node)) return leafOf(node);
  return { kind: 'folder', mtimeMs: node.mtime * 1000, private: isPrivate(node.mode) };
}

/** As the agent will tell of it, so that sync need not read the file again. */
function leafOf(node: Node): FileEntry | LinkEntry {
  const { size, mode, target } = node;
  const stamped = { stamp: stampOf(node), racy: false };
  if (target !== undefined) return { kind: 'link', target, ...stamped };
  const executable = (mode & 0o100) !== 0;
  return { kind: 'file', size, mtimeMs: node.mtime * 1000, executable, private: isPrivate(mode), ...stamped };
}
