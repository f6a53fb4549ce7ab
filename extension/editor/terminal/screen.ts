import pLimit from 'p-limit';
import * as vscode from 'vscode';
import { OutputLimiter } from '../../sandbox/output-limiter';
import { LEAVE_MODES } from '../../sandbox/process';
import { printable } from '../../sandbox/text';
import { InputBacklog } from './input-backlog';
import { Pacer } from './pacer';

/** The output side of a Pseudoterminal. Writes keep their order, and settle when there is room for more. */
export class Screen implements vscode.Disposable {
  private readonly written = new vscode.EventEmitter<string>();
  private readonly pacer = new Pacer((text) => this.written.fire(text));
  private readonly limiter = new OutputLimiter();
  private readonly backlog = new InputBacklog();
  private readonly inOrder = pLimit(1);
  private atLineStart = true;
  readonly onDidWrite = this.written.event;

  write(data: Uint8Array): Promise<void> {
    if (data.length > 0) this.atLineStart = data.at(-1) === 0x0a;
    return this.inOrder(async () => {
      for (const piece of this.limiter.limit(data)) await this.pacer.write(piece.data, piece.cost);
    });
  }

  /** Our own words, on lines of their own and set off from the program's. */
  notice(text: string): Promise<void> {
    const lines = text.split('\n').map(printable).join('\r\n');
    return this.write(Buffer.from(`${this.atLineStart ? '' : '\r\n'}\x1b[2m${lines}\x1b[22m\r\n`));
  }

  clear(): Promise<void> {
    const cleared = this.write(Buffer.from('\x1bc'));
    this.atLineStart = true;
    return cleared;
  }

  leaveModes(): Promise<void> {
    return this.write(Buffer.from(LEAVE_MODES));
  }

  /** Calls `send` with what the program should get of this input. It settles when that has left. */
  handleInput(input: string, send: (data: Uint8Array) => Promise<void> | void): void {
    if (!this.pacer.takesInput(input)) this.backlog.add(Buffer.from(input), send);
  }

  dispose(): void {
    this.pacer.dispose();
    this.written.dispose();
  }
}
