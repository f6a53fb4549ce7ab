import { EventEmitter, on } from 'node:events';
import type { ExecResult } from '../../client/api';
import { messageOf } from '../../sandbox/errors';
import { atMost, untilAborted } from '../../sandbox/waiting';
import { Excerpt, MOST_BYTES } from './excerpt';
import { notesOn, runLine } from './shell';
import type { Opened } from './tools';

/** A command that runs on between calls, until it ends, is stopped, or the server exits. */
export class BackgroundCommand {
  private unread = new Excerpt(MOST_BYTES / 2);
  private end?: ExecResult | { failure: string };
  private readonly stopping = new AbortController();
  private readonly output = new EventEmitter();
  private readonly ended: Promise<void>;

  constructor(
    readonly sandbox: Opened,
    readonly command: string,
  ) {
    const onOutput = (data: Uint8Array) => {
      this.unread.add(data);
      this.output.emit('data', data);
    };
    this.ended = runLine(sandbox, { command, signal: this.stopping.signal, onOutput })
      .catch((error: unknown) => ({ failure: messageOf(error) }))
      .then((end) => void (this.end = end));
  }

  get isRunning(): boolean {
    return this.end === undefined;
  }

  get status(): string {
    const { end } = this;
    if (!end) return 'running';
    if ('failure' in end) return `failed: ${end.failure}`;
    return end.stopped ? 'stopped' : `exit code: ${end.code}`;
  }

  get notes(): string {
    return this.end && 'code' in this.end ? notesOn(this.end) : '';
  }

  /** Returns when it has ended, has printed this text since its output was last taken, or the time is up. */
  async wait(seconds: number, text: string | undefined, signal: AbortSignal): Promise<void> {
    if (text !== undefined && this.unread.toString().includes(text)) return;
    const over = new AbortController();
    const printed = async (wanted: Buffer) => {
      // Each piece is looked at as it comes, since a flood pushes it out of what is kept.
      let recent = Buffer.from(this.unread.toString());
      for await (const [data] of on(this.output, 'data', { signal: over.signal })) {
        recent = Buffer.concat([recent.subarray(-wanted.length), data as Uint8Array]);
        if (recent.includes(wanted)) return;
      }
    };
    const waits = text === undefined ? [this.ended] : [this.ended, printed(Buffer.from(text))];
    await atMost(seconds * 1000, untilAborted(Promise.race(waits), signal));
    over.abort();
    signal.throwIfAborted();
  }

  takeOutput(): string {
    const text = this.unread.toString();
    this.unread = new Excerpt(MOST_BYTES / 2);
    return text;
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.ended;
  }
}
