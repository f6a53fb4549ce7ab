// A VNC client for a server that may be hostile. It is the only code that reads what the server sends.
import type { Readable, Writable } from 'node:stream';
import { setImmediate as yieldToOthers, setTimeout as sleep } from 'node:timers/promises';
import type { ScreenSize } from '../../../../client/screen';
import { SandpiperError } from '../../../../sandbox/errors';
import { NextChange, untilAborted, withTimer } from '../../../../sandbox/waiting';
import { Clipboard } from './clipboard';
import { Framebuffer, type Rectangle } from './framebuffer';
import * as messages from './messages';
import { EndOfStream, nonsense, Reader } from './reader';
import { UpdateDecoder } from './updates';

const VERSION = 'RFB 003.008\n';
const NO_PASSWORD = 1;
const SHARED = 1;
const MESSAGE = { update: 0, bell: 2, clipboard: 3, fence: 248 };
const MOST_FENCE_BYTES = 64;
const MOST_NAME_BYTES = 4096;
/** Each makes us ask again, which would let a server keep us busy although nobody looks. */
const MOST_LAYOUTS_IN_ROW = 100;
/** A server could ask for answers without end, and read none. */
const MOST_UNREAD = { bytes: 4 * 2 ** 20, messages: 50_000 };
/** A busy emulator may take long. */
const ANSWER_MS = 60_000;

export interface RfbLink {
  input: Writable;
  output: Readable;
  close(): void;
}

export class RfbClient {
  private readonly ending = new AbortController();
  /** Its reason is a `SandpiperError`. */
  readonly closed = this.ending.signal;
  private readonly reader: Reader;
  private readonly updates = new UpdateDecoder(new Framebuffer(1, 1));
  private readonly clipboard = new Clipboard((message) => this.send(message));
  private readonly listeners = new Set<(changed: Rectangle) => void>();
  private readonly progress = new NextChange();
  private readonly fences: (() => void)[] = [];
  private unreadMessages = 0;
  /** Each request allows one update. */
  private allowedUpdates = 0;
  private isAsking = false;
  private pictures = 0;
  private layoutsInRow = 0;
  /** An update is half applied, or the screen was resized and its pixels have yet to come. */
  private isTorn = true;

  private constructor(private readonly link: RfbLink) {
    this.reader = new Reader(link.output);
  }

  static async connect(link: RfbLink): Promise<RfbClient> {
    const client = new RfbClient(link);
    client.serve().catch((error: unknown) => client.close(error instanceof EndOfStream ? undefined : error));
    await client.answered(client.until(() => client.pictures > 0));
    return client;
  }

  get size(): ScreenSize {
    const { width, height } = this.updates.screen;
    return { width, height };
  }

  key(keysym: number, down: boolean): void {
    this.send(messages.key(keysym, down));
  }

  pointer(x: number, y: number, buttons: number): void {
    this.send(messages.pointer(x, y, buttons));
  }

  setClipboard(text: string): void {
    this.clipboard.set(text);
  }

  async getClipboard(): Promise<string> {
    await this.sync();
    const late = sleep(ANSWER_MS / 6, undefined, { ref: false }).then(() => {
      throw new SandpiperError('failed', 'The program that was copied from gives no text. Copy it again.');
    });
    return untilAborted(Promise.race([this.clipboard.get(), late]), this.closed);
  }

  async resize(size: ScreenSize): Promise<void> {
    this.send(messages.setSize(size));
    await this.refresh();
  }

  /** Returns once the server has handled all that was sent. */
  sync(): Promise<void> {
    return this.answered(new Promise((resolve) => this.fence(resolve)));
  }

  /** Brings our copy up to date. */
  async refresh(): Promise<void> {
    let before = Infinity;
    this.link.input.cork();
    this.fence(() => (before = this.pictures));
    // One pixel is asked for anyway, so that an answer comes although nothing has changed.
    this.request({ x: 0, y: 0, width: 1, height: 1 }, false);
    this.request(this.updates.screen.whole, true);
    this.link.input.uncork();
    await this.answered(this.until(() => this.pictures > before));
  }

  /** Calls `read` at a moment when our copy is a whole picture. */
  async look<T>(read: (screen: Framebuffer) => T): Promise<T> {
    while (this.isTorn) await this.answered(this.until(() => !this.isTorn));
    return read(this.updates.screen);
  }

  /** Changes come only after `askForChanges` or `refresh`. Returns what ends the listening. */
  onDidChange(listener: (changed: Rectangle) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  askForChanges(): void {
    if (!this.isAsking) this.request(this.updates.screen.whole, true);
  }

  close(reason: unknown = new SandpiperError('unavailable', 'The link to the screen has closed.')): void {
    if (this.closed.aborted) return;
    this.ending.abort(reason);
    this.progress.announce();
    this.updates.dispose();
    this.link.close();
  }

  private send(message: Buffer): void {
    if (this.closed.aborted) return;
    const { input } = this.link;
    if (input.writableLength > MOST_UNREAD.bytes || ++this.unreadMessages > MOST_UNREAD.messages)
      return this.close(new SandpiperError('unavailable', "The sandbox's screen takes no more input."));
    input.write(message, () => this.unreadMessages--);
  }

  private fence(onAnswer: () => void): void {
    this.fences.push(onAnswer);
    this.send(messages.fence(messages.FENCE.request | messages.FENCE.blockBefore));
  }

  private request(area: Rectangle, onlyChanges: boolean): void {
    this.isAsking = true;
    this.allowedUpdates++;
    this.send(messages.requestUpdate(area, onlyChanges));
  }

  private async until(condition: () => boolean): Promise<void> {
    while (!condition()) {
      this.closed.throwIfAborted();
      await this.progress.wait();
    }
  }

  private answered(waiting: Promise<void>): Promise<void> {
    const message = `The sandbox's screen did not answer within ${ANSWER_MS / 1000} s. Try again, or stop the screen.`;
    const giveUp = () => this.close(new SandpiperError('unavailable', message));
    return withTimer(ANSWER_MS, giveUp, untilAborted(waiting, this.closed));
  }

  private async serve(): Promise<void> {
    await this.shakeHands();
    while (!this.closed.aborted) {
      const type = await this.reader.u8();
      if (type === MESSAGE.update) await this.receiveUpdate();
      else if (type === MESSAGE.clipboard) await this.clipboard.receive(this.reader);
      else if (type === MESSAGE.fence) await this.receiveFence();
      else if (type !== MESSAGE.bell) throw nonsense(`a message of an unknown type (${type})`);
    }
  }

  private async shakeHands(): Promise<void> {
    const { reader } = this;
    if ((await reader.take(VERSION.length)).toString('latin1') !== VERSION)
      throw nonsense("a greeting that is not VNC's");
    this.send(Buffer.from(VERSION));
    if (!(await reader.take(await reader.u8())).includes(NO_PASSWORD)) throw nonsense('a refusal');
    this.send(Buffer.of(NO_PASSWORD, SHARED));
    if ((await reader.u32()) !== 0) throw nonsense('a refusal');
    const description = await reader.take(24);
    this.updates.screen = new Framebuffer(description.readUInt16BE(0), description.readUInt16BE(2));
    if (description.readUInt32BE(20) > MOST_NAME_BYTES) throw nonsense('a name that is too long');
    await reader.skip(description.readUInt32BE(20));
    this.send(Buffer.concat([messages.setPixelFormat(), messages.setEncodings()]));
    this.request(this.updates.screen.whole, false);
  }

  private async receiveUpdate(): Promise<void> {
    if (this.allowedUpdates-- === 0) throw nonsense('pictures that were not asked for');
    const [wasTorn, before] = [this.isTorn, this.updates.screen];
    this.isAsking = false;
    this.isTorn = true;
    const { isLayout, changed } = await this.updates.receive(this.reader);
    this.layoutsInRow = isLayout ? this.layoutsInRow + 1 : 0;
    if (this.layoutsInRow > MOST_LAYOUTS_IN_ROW) throw nonsense('sizes without end');
    if (isLayout) {
      this.isTorn = wasTorn || before !== this.updates.screen;
      this.request(this.updates.screen.whole, true);
    } else {
      this.isTorn = false;
      this.pictures++;
    }
    if (changed) for (const listener of this.listeners) listener(changed);
    this.progress.announce();
    // Lets those who wait look at the whole picture.
    await yieldToOthers();
  }

  private async receiveFence(): Promise<void> {
    const header = await this.reader.take(8);
    const [flags, length] = [header.readInt32BE(3), header.readUInt8(7)];
    if (length > MOST_FENCE_BYTES) throw nonsense('a fence that is too long');
    const payload = await this.reader.take(length);
    const { request, blockBefore, blockAfter } = messages.FENCE;
    if (flags & request) this.send(messages.fence(flags & (blockBefore | blockAfter), payload));
    else this.fences.shift()?.();
  }
}
