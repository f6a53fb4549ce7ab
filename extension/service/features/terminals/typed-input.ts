import type { Writable } from 'node:stream';
import { isTerminalAnswer, MAX_UNREAD_ANSWERS } from '../../../sandbox/terminal-answers';
import { NextChange } from '../../../sandbox/waiting';

/** Input that nothing has read yet. Beyond this, the client is held back. */
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;
/** Shorter chunks are joined, since keeping one takes far more memory than a keystroke has bytes. */
const SMALL_CHUNK = 4096;

class Chunks {
  bytes = 0;
  private list: Uint8Array[] = [];

  add(data: Uint8Array): void {
    const joins = (this.list.at(-1)?.length ?? Infinity) + data.length <= SMALL_CHUNK;
    this.list.push(Buffer.concat([...(joins ? this.list.splice(-1) : []), data]));
    this.bytes += data.length;
  }

  take(): Buffer {
    this.bytes = 0;
    return Buffer.concat(this.list.splice(0));
  }
}

/** What one shell has been given and has not read. */
interface Delivery {
  shell: Writable;
  queued: Chunks;
  writingBytes: number;
  /** Since the shell last took a write. */
  answerBytes: number;
}

/** What was typed into a terminal, kept in order until a shell can take it, in bounded memory. */
export class TypedInput {
  /** Whether any of it has reached a shell. */
  wasDelivered = false;
  private readonly held = new Chunks();
  private readonly change = new NextChange();
  private delivery?: Delivery;

  get isWaiting(): boolean {
    return this.held.bytes > 0;
  }

  /** Takes a client's input, which includes what its terminal answers by itself. */
  add(data: Uint8Array): void {
    if (!isTerminalAnswer(data) || this.admitsAnswer(data)) this.held.add(data);
  }

  deliverTo(shell: Writable): void {
    if (this.held.bytes === 0) return;
    this.wasDelivered = true;
    this.send(this.deliveryTo(shell), this.held.take());
  }

  /** Gives the shell an answer of our own, which does not count as use. */
  answer(shell: Writable, data: Uint8Array): void {
    const delivery = this.deliveryTo(shell);
    if (this.admitsAnswer(data)) this.send(delivery, data);
  }

  /** Settles when more may be added. */
  async room(): Promise<void> {
    while (this.unreadBytes > MAX_UNREAD_BYTES) await this.change.wait();
  }

  /** Drops what no shell has been given. */
  drop(): void {
    this.held.take();
    this.change.announce();
  }

  /** Drops what the last shell was given and has not read. */
  disconnect(): void {
    this.delivery?.queued.take();
    this.delivery = undefined;
    this.change.announce();
  }

  private get unreadBytes(): number {
    const { held, delivery } = this;
    return held.bytes + (delivery ? delivery.queued.bytes + delivery.writingBytes : 0);
  }

  private admitsAnswer({ length }: Uint8Array): boolean {
    const { delivery } = this;
    if (!delivery) return true;
    if (delivery.answerBytes > MAX_UNREAD_ANSWERS) return false;
    delivery.answerBytes += length;
    return true;
  }

  private deliveryTo(shell: Writable): Delivery {
    if (this.delivery?.shell !== shell)
      this.delivery = { shell, queued: new Chunks(), writingBytes: 0, answerBytes: 0 };
    return this.delivery;
  }

  /** One write at a time, or the stream would keep each chunk apart. */
  private send(delivery: Delivery, data: Uint8Array): void {
    if (delivery.writingBytes > 0) return delivery.queued.add(data);
    delivery.writingBytes = data.length;
    delivery.shell.write(data, () => {
      delivery.writingBytes = 0;
      delivery.answerBytes = 0;
      if (delivery.queued.bytes > 0) this.send(delivery, delivery.queued.take());
      this.change.announce();
    });
  }
}
