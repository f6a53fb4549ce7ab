import {
  type Applied,
  type Change,
  type Entry,
  type FileEntry,
  type Files,
  isTrouble,
  type NamedEntry,
  type OpenFile,
  type ScanPart,
  type Trouble,
  type Watch,
  type WatchEvent,
} from '../sandbox/files';
import { isWorkspacePath } from '../sandbox/paths';
import type { AgentConnection } from './connection';
import { ReceivedContent, sendContent } from './content';
import { Exchange } from './exchange';
import type { Fields } from './fields';
import { sendPieces } from './pieces';
import { BULK_WINDOW, FRAME, MAX_PATH, violation } from './protocol';
import { encodeChange, parseEntry, parseNamedEntry, parseProblem } from './records';
import { AgentWatch } from './watch';

/** Bounds what a folder without end can make the host hold before its caller gets a say. */
const ENTRIES_PER_PART = 1000;
/** Beyond this, asking again for the remaining files is quicker than receiving what nobody reads. */
const MAX_SKIPPED_BYTES = 4 * BULK_WINDOW;

/** `Files`, carried out by the agent. A path that cannot be sent is answered here, as `bad-name`. */
export class AgentFiles implements Files {
  constructor(
    private readonly agent: AgentConnection,
    readonly patches: boolean,
  ) {}

  async *scan(folders: readonly string[]): AsyncGenerator<ScanPart> {
    const exchange = new Exchange(this.agent, FRAME.scan).ask(sendable(folders));
    try {
      for (const folder of folders) {
        if (isSendable(folder)) yield* readFolder(exchange, folder);
        else yield { folder, problem: 'bad-name' };
      }
      await exchange.finish();
    } finally {
      exchange.cancel();
    }
  }

  async stat(paths: readonly string[]): Promise<(Entry | Trouble)[]> {
    const exchange = new Exchange(this.agent, FRAME.stat).ask(sendable(paths));
    const answers: (Entry | Trouble)[] = [];
    for (const path of paths) {
      answers.push(isSendable(path) ? await exchange.next(parseStat) : { problem: 'bad-name' });
    }
    await exchange.finish();
    return answers;
  }

  async *read(paths: readonly string[]): AsyncGenerator<OpenFile | Trouble> {
    let exchange = new Exchange(this.agent, FRAME.read).ask(sendable(paths));
    let content: ReceivedContent | undefined;
    try {
      for (const [index, path] of paths.entries()) {
        const entry = isSendable(path) ? await exchange.next(parseOpened) : { problem: 'bad-name' as const };
        if (isTrouble(entry)) {
          yield entry;
          continue;
        }
        content = new ReceivedContent(exchange, path, entry.size);
        yield { entry, content };
        if (content.missing <= MAX_SKIPPED_BYTES) {
          await content.skip();
        } else {
          content.abandon();
          exchange.cancel();
          exchange = new Exchange(this.agent, FRAME.read).ask(sendable(paths, index + 1));
        }
      }
      await exchange.finish();
    } finally {
      content?.abandon();
      exchange.cancel();
    }
  }

  async apply(changes: Iterable<Change> | AsyncIterable<Change>): Promise<(Applied | Trouble)[]> {
    const exchange = new Exchange(this.agent, FRAME.apply);
    const answers: (Applied | Trouble)[] = [];
    /** For each change that was sent, its place among the answers. */
    const places: number[] = [];
    let sentAll = false;

    const send = async () => {
      let place = 0;
      try {
        for await (const change of changes) {
          if (exchange.request.stopped) return;
          if (!isSendableChange(change)) {
            answers[place++] = { problem: 'bad-name' };
            continue;
          }
          if (change.op === 'write' && change.basis && !(this.patches && isSendable(change.basis.path))) {
            answers[place++] = { problem: 'failed' };
            continue;
          }
          places.push(place++);
          await exchange.request.write(encodeChange(change));
          if (change.op !== 'write') continue;
          if (change.basis) await sendPieces(exchange.request, change.basis.pieces);
          else await sendContent(exchange.request, change.content, change.size);
        }
      } finally {
        sentAll = !exchange.request.stopped;
        await exchange.request.end();
      }
    };
    const receive = async () => {
      let answered = 0;
      while (await exchange.hasMore()) {
        const place = places[answered++];
        if (place === undefined) break;
        answers[place] = await exchange.next(parseApplied);
      }
      await exchange.finish();
      if (!sentAll || answered < places.length) throw exchange.reject('a change was not answered');
    };

    // When the source of the changes fails, those that were sent are still carried out before that is told.
    const sending = send();
    sending.catch(() => undefined);
    await receive();
    await sending;
    return answers;
  }

  async flush(): Promise<void> {
    await new Exchange(this.agent, FRAME.flush).ask([]).finish();
  }

  async watch(listener: (event: WatchEvent) => void): Promise<Watch> {
    const watch = new AgentWatch(new Exchange(this.agent, FRAME.watch), listener);
    // An empty list proves that the agent can watch at all.
    await watch.add([]).catch((error: unknown) => {
      watch.close();
      throw error;
    });
    return { add: (folders) => watch.add([...sendable(folders)]), close: () => watch.close() };
  }
}

/** Half of a surrogate pair would arrive as another character, and so name another file. */
function fits(text: string): boolean {
  return Buffer.byteLength(text) <= MAX_PATH && !/[\0\p{Cs}]/u.test(text);
}

function isSendable(path: string): boolean {
  return isWorkspacePath(path) && fits(path);
}

export function isSendableChange(change: Change): boolean {
  if (change.op === 'move' && !isSendable(change.to)) return false;
  if (change.op === 'link' && !fits(change.target)) return false;
  return isSendable(change.path);
}

function* sendable(paths: readonly string[], from = 0): Generator<string> {
  for (let index = from; index < paths.length; index++) {
    const path = paths[index];
    if (path !== undefined && isSendable(path)) yield path;
  }
}

async function* readFolder(exchange: Exchange, folder: string): AsyncGenerator<ScanPart> {
  let entries: NamedEntry[];
  while ((entries = await exchange.list(parseNamedEntry, ENTRIES_PER_PART)).length === ENTRIES_PER_PART) {
    yield { folder, entries };
  }
  const problem = await exchange.next(parseProblem);
  yield problem ? { folder, problem } : { folder, entries };
}

function parseStat(fields: Fields): Entry | Trouble {
  const problem = parseProblem(fields);
  if (problem) return { problem };
  const entry = parseEntry(fields);
  if (!entry) throw violation('an answer has no entry');
  return entry;
}

function parseOpened(fields: Fields): FileEntry | Trouble {
  const answer = parseStat(fields);
  if (isTrouble(answer) || answer.kind === 'file') return answer;
  throw violation('something other than a file was opened');
}

function parseApplied(fields: Fields): Applied | Trouble {
  const problem = parseProblem(fields);
  const program = problem === 'busy' && fields.str();
  if (problem && program) return { problem, program };
  if (problem) return { problem };
  const entry = parseEntry(fields);
  if (!entry) return {};
  if (entry.kind === 'file' || entry.kind === 'link') return { entry };
  throw violation('a change made something other than a file or a link');
}
