// The two ends of one of a channel's byte streams, paced by credit.
import { NextChange } from '../sandbox/waiting';
import { ByteQueue } from './byte-queue';
import { u32, u8 } from './fields';
import { FRAME, MAX_DATA, violation } from './protocol';

/** One channel's way onto the wire. */
export interface Outlet {
  send(type: number, ...fields: Uint8Array[]): void;
  congestion(): Promise<void> | undefined;
}

export class Inflow {
  private readonly queue = new ByteQueue();
  private readonly change = new NextChange();
  private credit: number;
  private consumed = 0;
  private granting = false;
  private ended = false;
  private discarding = false;

  constructor(
    private readonly outlet: Outlet,
    private readonly stream: number,
    private window: number,
  ) {
    this.credit = window;
  }

  receive(bytes: Buffer): void {
    if (this.ended) throw violation('data follows the end of its stream');
    if (bytes.length === 0 || bytes.length > MAX_DATA)
      throw violation(`a frame has ${bytes.length} bytes of data`);
    if (bytes.length > this.credit) throw violation('data exceeds its credit');
    this.credit -= bytes.length;
    if (this.discarding) return;
    this.queue.adopt(bytes);
    this.change.announce();
  }

  widen(window: number): void {
    this.consumed += window - this.window;
    this.window = window;
    void this.grant();
  }

  /** What has arrived can still be read. */
  end(): void {
    this.ended = true;
    this.change.announce();
  }

  /** Drops what has arrived, and what is still on its way. */
  discard(): void {
    this.discarding = true;
    this.queue.take();
    this.change.announce();
  }

  /** All that has arrived, once there is some. Undefined at the end. */
  async read(): Promise<Buffer | undefined> {
    while (this.queue.length === 0) {
      if (this.ended || this.discarding) return undefined;
      await this.change.wait();
    }
    this.consumed += this.queue.length;
    if (this.consumed >= this.window / 4 && !this.granting) void this.grant();
    return this.queue.take();
  }

  /** Waits for room first, or a peer that never reads could make credit frames pile up. */
  private async grant(): Promise<void> {
    this.granting = true;
    await this.outlet.congestion();
    this.granting = false;
    if (this.ended) return;
    this.outlet.send(FRAME.credit, u8(this.stream), u32(this.consumed));
    this.credit += this.consumed;
    this.consumed = 0;
  }
}

export class Outflow {
  /** Set once the channel is closed. Whatever is written from then on is dropped. */
  stopped = false;
  private readonly queue = new ByteQueue();
  private readonly change = new NextChange();
  private scheduled = false;

  constructor(
    private readonly outlet: Outlet,
    private readonly stream: number,
    private credit: number,
  ) {}

  grant(bytes: number): void {
    this.credit += bytes;
    this.change.announce();
  }

  stop(): void {
    this.stopped = true;
    this.queue.take();
    this.change.announce();
  }

  /** How much can be sent without waiting for credit, once that is anything. Zero when stopped. */
  async room(): Promise<number> {
    while (!this.stopped && this.credit === 0) await this.change.wait();
    await this.outlet.congestion();
    return this.stopped ? 0 : Math.min(this.credit, MAX_DATA);
  }

  /** Sends at once what `room` allowed. */
  send(bytes: Uint8Array): void {
    this.credit -= bytes.length;
    this.outlet.send(FRAME.data, u8(this.stream), bytes);
  }

  /** Small writes share a frame, which leaves by the next turn of the event loop. */
  async write(...parts: Uint8Array[]): Promise<void> {
    for (const part of parts) {
      for (let offset = 0; offset < part.length && !this.stopped; offset += MAX_DATA) {
        this.queue.append(part.subarray(offset, offset + MAX_DATA));
        if (this.queue.length >= MAX_DATA) await this.drainTo(MAX_DATA - 1);
      }
    }
    if (this.scheduled || this.queue.length === 0) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      void this.flush();
    });
  }

  flush(): Promise<void> {
    return this.drainTo(0);
  }

  async end(): Promise<void> {
    await this.flush();
    if (!this.stopped) this.outlet.send(FRAME.end, u8(this.stream));
  }

  private async drainTo(length: number): Promise<void> {
    while (this.queue.length > length) {
      await this.room();
      // Another caller may have used the room meanwhile.
      const bytes = this.queue.take(Math.min(this.credit, MAX_DATA));
      if (bytes.length > 0) this.send(bytes);
    }
  }
}
