// Everything that a sandbox answers passes through here before sync believes a word of it.
import { setMaxListeners } from 'node:events';
import { FileError, SandpiperError } from '../../sandbox/errors';
import { isTrouble, type Content, type Entry, type Files, type Trouble } from '../../sandbox/files';
import { checkedScan, quoted } from '../../sandbox/listing';
import { untilAborted } from '../../sandbox/waiting';

const MAX_TARGET = 4096;
const MAX_STAMP = 256;

function invalidAnswer(what: string): SandpiperError {
  return new SandpiperError(
    'damaged',
    `Sync refused the sandbox's answer, because it ${what}. If this goes on, destroy the sandbox.`,
  );
}

function checkEntry(entry: Entry | Trouble): void {
  if (isTrouble(entry)) return;
  if (entry.kind === 'folder' && (entry.identity?.length ?? 0) > MAX_STAMP) {
    throw invalidAnswer('gives a folder an overlong identity');
  }
  if (entry.kind !== 'file' && entry.kind !== 'link') return;
  if (entry.stamp.length > MAX_STAMP) throw invalidAnswer('has an overlong stamp');
  if (entry.kind === 'file' && !(Number.isSafeInteger(entry.size) && entry.size >= 0)) {
    throw invalidAnswer(`gives a file the size ${entry.size}`);
  }
  if (entry.kind === 'link' && (!/^[^\0]+$/.test(entry.target) || entry.target.length > MAX_TARGET)) {
    throw invalidAnswer(`gives a link the target ${quoted(entry.target)}`);
  }
}

/** Once `abandoned` fires, every call ends at once, whether or not the sandbox ever answers. */
export function untrustedFiles(files: Files, abandoned: AbortSignal): Files {
  setMaxListeners(0, abandoned);
  const unlessAbandoned = <T>(answer: Promise<T>) => untilAborted(answer, abandoned);

  function abandonable<T>(items: Iterable<T> | AsyncIterable<T>): Iterable<T> | AsyncIterable<T> {
    if (!(Symbol.asyncIterator in items)) return items;
    const iterator = items[Symbol.asyncIterator]();
    const done = { done: true, value: undefined } as const;
    return {
      [Symbol.asyncIterator]: () => ({
        next: () => unlessAbandoned(iterator.next()),
        return: () => unlessAbandoned(iterator.return?.() ?? Promise.resolve(done)),
      }),
    };
  }

  async function* exactly(size: number, content: Content, path: string): AsyncIterable<Uint8Array> {
    let left = size;
    for await (const chunk of abandonable(content)) {
      left -= chunk.length;
      if (left < 0) throw invalidAnswer(`sends more of ${quoted(path)} than it announced`);
      yield chunk;
    }
    if (left > 0) throw new FileError('changed', path);
  }

  const watch = files.watch?.bind(files);
  return {
    async *scan(folders) {
      for await (const part of checkedScan(folders, abandonable(files.scan(folders)), invalidAnswer)) {
        if (!isTrouble(part)) part.entries.forEach(checkEntry);
        yield part;
      }
    },
    async stat(paths) {
      const answers = await unlessAbandoned(files.stat(paths));
      if (answers.length !== paths.length) throw invalidAnswer('does not match the paths asked for');
      answers.forEach(checkEntry);
      return answers;
    },
    async *read(paths) {
      let index = 0;
      for await (const file of abandonable(files.read(paths))) {
        const path = paths[index++];
        if (path === undefined) throw invalidAnswer('holds more files than were asked for');
        if (!isTrouble(file)) checkEntry(file.entry);
        yield isTrouble(file)
          ? file
          : { entry: file.entry, content: exactly(file.entry.size, file.content, path) };
      }
      if (index < paths.length) throw invalidAnswer('holds fewer files than were asked for');
    },
    async apply(changes) {
      let sent = 0;
      let finished = false;
      async function* counted() {
        for await (const change of changes) {
          sent++;
          yield change;
        }
        finished = true;
      }
      const answers = await unlessAbandoned(files.apply(counted()));
      if (!finished || answers.length !== sent) throw invalidAnswer('does not match the changes sent');
      for (const answer of answers) if (!isTrouble(answer) && answer.entry) checkEntry(answer.entry);
      return answers;
    },
    flush: () => unlessAbandoned(files.flush()),
    patches: files.patches,
    watch:
      watch &&
      (async (listener) => {
        const opened = await unlessAbandoned(watch(listener));
        return { add: (folders) => unlessAbandoned(opened.add(folders)), close: () => opened.close() };
      }),
  };
}
