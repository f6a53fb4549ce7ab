import pLimit from 'p-limit';
import { SandpiperError } from '../sandbox/errors';
import type { Watch, WatchEvent } from '../sandbox/files';
import { isWorkspacePath } from '../sandbox/paths';
import { printable } from '../sandbox/text';
import type { Exchange } from './exchange';
import { type Fields, list } from './fields';
import { violation, WATCH_RECORD } from './protocol';

/** Keeps each request record small, so that an agent can hold it whole. */
const FOLDERS_PER_LIST = 256;

export class AgentWatch implements Watch {
  /** Told of each list's fate, oldest first: an empty message is success. */
  private readonly waiting: ((message: string) => void)[] = [];
  private readonly inOrder = pLimit(1);
  private started = false;
  private ended = false;

  constructor(
    private readonly exchange: Exchange,
    private readonly listener: (event: WatchEvent) => void,
  ) {
    const lose = () => {
      const expected = this.ended || !this.started;
      this.close();
      if (!expected) listener({ kind: 'lost' });
    };
    this.listen().then(lose, lose);
  }

  async add(folders: readonly string[]): Promise<void> {
    const answers = [this.send(folders.slice(0, FOLDERS_PER_LIST))];
    for (let from = FOLDERS_PER_LIST; from < folders.length; from += FOLDERS_PER_LIST) {
      answers.push(this.send(folders.slice(from, from + FOLDERS_PER_LIST)));
    }
    const refusal = (await Promise.all(answers)).find(Boolean);
    if (refusal)
      throw new SandpiperError('failed', `The sandbox cannot watch for changes: ${printable(refusal)}`);
    this.started = true;
  }

  close(): void {
    this.ended = true;
    this.exchange.cancel();
    for (const answer of this.waiting.splice(0)) answer('the watch has ended.');
  }

  private send(folders: readonly string[]): Promise<string> {
    return new Promise((resolve) => {
      this.waiting.push(resolve);
      if (this.ended) this.close();
      else void this.inOrder(() => this.exchange.request.write(list(folders)));
    });
  }

  private async listen(): Promise<void> {
    while (await this.exchange.hasMore()) {
      const record = await this.exchange.next(parseRecord);
      if (this.ended) return;
      if (typeof record !== 'string') {
        this.listener(record);
        continue;
      }
      const answer = this.waiting.shift();
      if (!answer) throw this.exchange.reject('a watch answered what was not asked');
      answer(record);
    }
  }
}

/** An event, or the answer to a list. */
function parseRecord(fields: Fields): WatchEvent | string {
  switch (fields.u8()) {
    case WATCH_RECORD.changed: {
      const path = fields.str();
      if (!isWorkspacePath(path)) throw violation('a change is outside the workspace');
      return { kind: 'changed', paths: [path] };
    }
    case WATCH_RECORD.overflow:
      return { kind: 'overflow' };
    case WATCH_RECORD.added:
      return fields.str();
    default:
      throw violation('a watch sent an unknown record');
  }
}
