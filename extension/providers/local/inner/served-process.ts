import type { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { type Fields, u32, u8 } from '../../../agent/fields';
import type { Inflow, Outflow } from '../../../agent/flow';
import { FRAME, INPUT_WINDOW, SIGNAL_NUMBERS, STREAM } from '../../../agent/protocol';
import { type HostProcess, signalGroup } from '../../../host/process';
import { SIGNAL_NAMES } from '../../../sandbox/process';
import type { ServedChannel } from './served-channel';

/** Joins a process to a channel, and a terminal to one channel after another. */
export class ServedProcess {
  private readonly stdout: Output;
  private readonly stderr: Output;
  private readonly feeding = pLimit(1);

  constructor(
    private readonly process: HostProcess,
    private readonly isTerminal: boolean,
  ) {
    this.stdout = new Output(process.stdout);
    this.stderr = new Output(process.stderr);
  }

  /** Returns when the channel is over, saying whether the process waits for another. */
  async serve(channel: ServedChannel, openedBy: 'spawn' | 'attach'): Promise<boolean> {
    channel.onControl = (type, fields) => this.control(type, fields);
    channel.send(FRAME.started, u32(this.process.pid));
    void this.feeding(() => {
      if (openedBy === 'attach') channel.send(FRAME.credit, u8(STREAM.input), u32(INPUT_WINDOW));
      return this.feed(channel.input);
    });
    void this.report(channel);

    if ((await channel.over) === 'goodbye') {
      if (this.isTerminal) return true;
      await this.process.signal('SIGKILL');
    }
    this.process.dispose();
    return false;
  }

  private control(type: number, fields: Fields): void {
    if (type === FRAME.resize) {
      void this.process.resize({ columns: fields.u16(), rows: fields.u16() });
    } else if (type === FRAME.signal) {
      const number = fields.u8();
      const name = SIGNAL_NAMES.find((name) => SIGNAL_NUMBERS[name] === number);
      if (name) void this.process.signal(name);
    }
  }

  private async feed(input: Inflow): Promise<void> {
    const { stdin } = this.process;
    for (let bytes; (bytes = await input.read());)
      await new Promise((resolve) => stdin.write(bytes, resolve));
    if (!this.isTerminal) stdin.end();
  }

  private async report(channel: ServedChannel): Promise<void> {
    const exit = this.process.ended.then((end) => {
      if (end.kind === 'exit') channel.send(FRAME.exit, u8(false), u32(end.code));
      if (end.kind === 'signal') channel.send(FRAME.exit, u8(true), u32(end.number ?? 0));
    });
    await Promise.all([
      exit,
      this.stdout.pump(channel.output),
      this.isTerminal || this.stderr.pump(channel.errors),
    ]);
    if (this.isTerminal || !signalGroup(this.process.pid, 0)) channel.close();
  }
}

/** Holds on to what it has read until there is credit to send it, so that a goodbye loses none of it. */
class Output {
  private readonly chunks: AsyncIterator<Buffer>;
  private current: Promise<IteratorResult<Buffer>> | undefined;
  private sent = 0;

  constructor(stream: Readable) {
    this.chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
  }

  async pump(outflow: Outflow): Promise<void> {
    for (;;) {
      const chunk = await (this.current ??= this.chunks.next());
      if (chunk.done) return outflow.end();
      const room = await outflow.room();
      if (outflow.stopped) return;
      const bytes = chunk.value.subarray(this.sent, this.sent + room);
      outflow.send(bytes);
      this.sent += bytes.length;
      if (this.sent < chunk.value.length) continue;
      this.current = undefined;
      this.sent = 0;
    }
  }
}
