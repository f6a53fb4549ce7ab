import { hasCode } from '../sandbox/errors';
import type { Channel } from './channel';
import type { AgentConnection } from './connection';
import { type Fields, str } from './fields';
import type { Outflow } from './flow';
import { BULK_WINDOW, INPUT_WINDOW, MAX_AGENT_STRING, violation } from './protocol';
import { RecordReader } from './record-reader';

/** A channel that carries records both ways. An answer that makes no sense closes the whole link. */
export class Exchange {
  readonly request: Outflow;
  private readonly channel: Channel;
  private readonly answers: RecordReader;

  constructor(
    private readonly agent: AgentConnection,
    type: number,
  ) {
    this.channel = agent.open({ type, window: BULK_WINDOW, inputCredit: INPUT_WINDOW });
    this.request = this.channel.input;
    this.answers = new RecordReader(
      this.channel.output,
      MAX_AGENT_STRING,
      async () => (await this.channel.closed) ?? this.reject('an answer is missing or cut short'),
    );
  }

  /** Sends the whole request in the background, since answers must be read meanwhile. */
  ask(paths: Iterable<string>): this {
    void (async () => {
      for (const path of paths) {
        if (this.request.stopped) return;
        await this.request.write(str(path));
      }
      await this.request.end();
    })();
    return this;
  }

  hasMore(): Promise<boolean> {
    return this.answers.hasMore();
  }

  next<T>(parse: (fields: Fields) => T): Promise<T> {
    return this.answers.next(this.guarded(parse));
  }

  list<T>(parse: (fields: Fields) => T | undefined, limit: number): Promise<T[]> {
    return this.answers.list(this.guarded(parse), limit);
  }

  some(limit: number): Promise<Buffer> {
    return this.answers.some(limit);
  }

  /** Waits for the agent to say that this was all. */
  async finish(): Promise<void> {
    if (await this.hasMore()) throw this.reject('there are more answers than questions');
    const error = await this.channel.closed;
    if (error) throw error;
  }

  cancel(): void {
    this.channel.cancel();
  }

  /** Closes the link over a violation, which it returns. */
  reject(what: string): Error {
    const error = violation(what);
    this.agent.fail(error);
    return error;
  }

  private guarded<T>(parse: (fields: Fields) => T): (fields: Fields) => T {
    return (fields) => {
      try {
        return parse(fields);
      } catch (error) {
        if (hasCode(error, 'damaged')) this.agent.fail(error);
        throw error;
      }
    };
  }
}
