import { Readable } from 'node:stream';

/** Several screens of scrollback, and little enough to be drawn soon after Ctrl-C. */
const MAX_BYTES = 1024 * 1024;
/** CAN first, which ends an escape sequence that was cut in two. */
const GAP = Buffer.from(
  '\x18\r\n\x1b[0;2mOutput came faster than it could be shown. Some is left out here.\x1b[0m\r\n',
);

/**
 * A terminal's output that has not been read yet. Daytona never slows a program down: it cuts off a slow reader,
 * and with that the keyboard. So all is taken at once, and past a limit the oldest gives way to a notice.
 */
export class Backlog extends Readable {
  private readonly waiting: Buffer[] = [];
  private waitingBytes = 0;
  private gap = false;
  private wanted = true;
  private state: 'open' | 'finishing' | 'finished' = 'open';

  add(bytes: Buffer): void {
    if (this.state !== 'open') return;
    this.waiting.push(bytes);
    this.waitingBytes += bytes.length;
    this.flush();
    while (this.waitingBytes > MAX_BYTES) {
      this.next();
      this.gap = true;
    }
  }

  finish(): void {
    if (this.state === 'open') this.state = 'finishing';
    this.flush();
  }

  override _read(): void {
    this.wanted = true;
    this.flush();
  }

  private next(): Buffer | undefined {
    const bytes = this.waiting.shift();
    this.waitingBytes -= bytes?.length ?? 0;
    return bytes;
  }

  private flush(): void {
    while (this.wanted && this.waiting.length > 0) {
      const bytes = this.gap ? GAP : this.next();
      this.gap = false;
      this.wanted = this.push(bytes);
    }
    if (this.state !== 'finishing' || this.waiting.length > 0) return;
    this.state = 'finished';
    this.push(null);
  }
}
