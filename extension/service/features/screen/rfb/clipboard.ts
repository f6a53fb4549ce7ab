// The screen's clipboard, by RFB's Extended Clipboard. Nothing that the server offers is unpacked unless we asked.
import { constants, deflateSync, inflateSync } from 'node:zlib';
import { SCREEN_LIMITS } from '../../../../client/screen';
import { SandpiperError } from '../../../../sandbox/errors';
import * as messages from './messages';
import type { Reader } from './reader';

const TEXT = 1;
const ACTION = { capabilities: 1 << 24, request: 1 << 25, notify: 1 << 27, provide: 1 << 28 };

/** Lines end in CRLF on the wire, and the text has a length before it and a NUL after it. */
export const MOST_WIRE_BYTES = 2 * SCREEN_LIMITS.clipboardBytes + 1024;

export class Clipboard {
  /** What we have set, until a program copies something. */
  private ours: { text: string; message: Buffer } | undefined;
  private isOffered = false;
  private wanted: ((packed: Buffer | undefined) => void)[] = [];

  constructor(private readonly send: (message: Buffer) => void) {}

  set(text: string): void {
    const bytes = Buffer.from(`${text.replace(/\r?\n/g, '\r\n')}\0`);
    const packed = deflateSync(Buffer.concat([messages.u32(bytes.length), bytes]));
    this.ours = { text, message: messages.clipboard(ACTION.provide | TEXT, packed) };
    this.send(messages.clipboard(ACTION.notify | TEXT));
    // Sent ahead, so that a paste need not wait for a slow link.
    this.send(this.ours.message);
  }

  /** Empty if it holds no text. */
  async get(): Promise<string> {
    if (this.ours || !this.isOffered) return this.ours?.text ?? '';
    const answer = new Promise<Buffer | undefined>((resolve) => this.wanted.push(resolve));
    this.send(messages.clipboard(ACTION.request | TEXT));
    const packed = await answer;
    try {
      const options = { maxOutputLength: MOST_WIRE_BYTES, finishFlush: constants.Z_SYNC_FLUSH };
      const data = packed && inflateSync(packed, options);
      const text = data?.toString('utf8', 4, 4 + data.readUInt32BE()).replace(/\r(?=\n)|\0/g, '');
      if (text !== undefined && Buffer.byteLength(text) <= SCREEN_LIMITS.clipboardBytes) return text;
    } catch {
      // Too large and damaged look the same from here.
    }
    throw new SandpiperError(
      'refused',
      "The screen's clipboard holds more than 256 kB, or is damaged. Copy less.",
    );
  }

  /** Reads a ServerCutText message, after its type. */
  async receive(reader: Reader): Promise<void> {
    const length = -(await reader.take(7)).readInt32BE(3);
    if (length < 4) return reader.skip(Math.abs(length));
    const flags = await reader.u32();
    const isAnswer = !(flags & ACTION.capabilities) && flags & ACTION.provide && this.wanted.length > 0;
    const packed = isAnswer && length <= MOST_WIRE_BYTES ? await reader.take(length - 4) : undefined;
    if (!packed) await reader.skip(length - 4);

    if (isAnswer) for (const resolve of this.wanted.splice(0)) resolve(packed);
    else if (flags & ACTION.capabilities) {
      const ours = ACTION.capabilities | ACTION.request | ACTION.notify | ACTION.provide | TEXT;
      this.send(messages.clipboard(ours, messages.u32(0)));
    } else if (flags & ACTION.notify) {
      this.isOffered = (flags & TEXT) !== 0;
      if (this.isOffered) this.ours = undefined;
    } else if (flags & ACTION.request && this.ours) this.send(this.ours.message);
  }
}
