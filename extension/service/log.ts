import { readFileSync, writeFileSync } from 'node:fs';
import { printable } from '../sandbox/text';

const KEPT_LINES = 2000;
const LINE_LENGTH = 1000;
/** A sandbox that floods its console costs one write per interval. A crash costs the lines since the last. */
const SAVE_INTERVAL_MS = 250;

/** The last lines of what happened, kept in a file. Nothing depends on it, so a failed save is passed over. */
export class Log {
  private lines: string[] = [];
  private saving?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly file: string,
    private readonly redact: (text: string) => string,
    private readonly onLine?: (line: string) => void,
  ) {
    try {
      this.lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
    } catch {
      this.lines = [];
    }
  }

  readonly write = (text: string): void => {
    if (this.closed) return;
    const line = `${new Date().toISOString()} ${printable(this.redact(text).slice(0, LINE_LENGTH))}`;
    if (this.lines.push(line) > 2 * KEPT_LINES) this.lines = this.lines.slice(-KEPT_LINES);
    this.saving ??= setTimeout(() => this.save(), SAVE_INTERVAL_MS);
    this.onLine?.(line);
  };

  text(lines = KEPT_LINES): string {
    return this.redact(this.lines.slice(-lines).join('\n'));
  }

  close(): void {
    if (this.saving) this.save();
    this.closed = true;
  }

  private save(): void {
    clearTimeout(this.saving);
    this.saving = undefined;
    try {
      writeFileSync(this.file, `${this.text()}\n`, { mode: 0o600 });
    } catch {
      // The lines are still in memory, and the next save tries again.
    }
  }
}
