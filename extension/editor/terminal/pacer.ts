import { EscapeScanner } from '../../sandbox/escape-scanner';

const QUERY = '\x1b[5n';
const ANSWER = '\x1b[0n';

/** Characters per query. More is faster, and makes Ctrl-C wait longer behind a flood. */
const BLOCK = 40 * 1024;
/** How many blocks may be on their way to the screen. */
const WINDOW = 4;
/** A terminal that has stopped answering still gets a window this often, so nothing waits for ever. */
const ANSWER_TIMEOUT_MS = 3000;
/** No query fits inside one long sequence, such as an image, so that is paced by the clock. */
const UNQUERIED_PAUSE_MS = 50;

/**
 * Backpressure for a Pseudoterminal, which has none. Each block of output ends with a status query, which
 * the terminal answers once it has parsed that far, and only a few may be unanswered.
 */
export class Pacer {
  private readonly decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  private readonly scanner = new EscapeScanner();
  /** Who sent each unanswered query, oldest first. The answers all look alike. */
  private askers: ('pacer' | 'program')[] = [];
  private unanswered = 0;
  private sinceQuery = 0;
  private wake: (() => void) | undefined;
  private disposed = false;

  constructor(
    private readonly show: (text: string) => void,
    private readonly block = BLOCK,
  ) {}

  /** Resolves when the terminal has room for more. Await it before the next call. `cost` counts as more characters. */
  async write(bytes: Uint8Array, cost = 0): Promise<void> {
    this.sinceQuery += cost;
    for (let start = 0; start < bytes.length && !this.disposed; start += this.block) {
      const text = this.decoder.decode(bytes.subarray(start, start + this.block), { stream: true });
      if (text) this.show(this.withQueries(text));
      await this.room();
    }
  }

  /** Whether this input is an answer to the pacer, which the program must not see. */
  takesInput(input: string): boolean {
    if (input !== ANSWER) return false;
    const asker = this.askers.shift();
    if (asker === 'pacer' && --this.unanswered < WINDOW) this.wake?.();
    return asker !== 'program';
  }

  dispose(): void {
    this.disposed = true;
    this.wake?.();
  }

  private withQueries(text: string): string {
    let result = '';
    let copied = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      const token = this.scanner.next(code);
      if (token === 'command' && this.scanner.name === '[n' && this.scanner.parameters[0] === 5)
        this.askers.push('program');
      if (++this.sinceQuery < this.block || this.scanner.state !== 'ground') continue;
      // Within text, a query would part a letter from its accent, so a control character is worth a wait.
      if (token === 'text' && (this.sinceQuery < 2 * this.block || isHighSurrogate(code))) continue;
      result += text.slice(copied, index + 1) + QUERY;
      copied = index + 1;
      this.askers.push('pacer');
      this.unanswered++;
      this.sinceQuery = 0;
    }
    return result + text.slice(copied);
  }

  private async room(): Promise<void> {
    if (this.sinceQuery >= WINDOW * this.block) {
      this.sinceQuery = this.block;
      await this.sleep(UNQUERIED_PAUSE_MS);
    }
    if (this.unanswered < WINDOW || (await this.sleep(ANSWER_TIMEOUT_MS)) === 'woken') return;
    this.askers = this.askers.filter((asker) => asker === 'program');
    this.unanswered = 0;
  }

  private sleep(milliseconds: number): Promise<'woken' | 'elapsed'> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds, 'elapsed');
      this.wake = () => {
        clearTimeout(timer);
        resolve('woken');
      };
    });
  }
}

function isHighSurrogate(code: number): boolean {
  return code >= 0xd800 && code < 0xdc00;
}
