// Results go to stdout and all else to stderr. Whatever may hold a sandbox's text is made printable here.
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { cancelled } from '../sandbox/errors';
import type { Question } from '../sandbox/provider';
import { printable } from '../sandbox/text';

const CLEAR_LINE = '\r\x1b[K';
const LISTED_ITEMS = 20;

export class Console {
  private showsProgress = false;

  canAsk = process.stdin.isTTY === true && process.stderr.isTTY === true;

  print(line: string): void {
    this.clearProgress();
    process.stdout.write(`${printable(line)}\n`);
  }

  json(value: unknown): void {
    this.clearProgress();
    // JSON leaves C1 controls and direction marks as they are. Their escapes mean the same to a parser.
    process.stdout.write(`${JSON.stringify(value, null, 2).split('\n').map(printable).join('\n')}\n`);
  }

  table(rows: string[][]): void {
    const cells = rows.map((row) => row.map(printable));
    const width = (column: number) =>
      cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
    const widths = cells[0]?.map((_, column) => width(column)) ?? [];
    for (const row of cells)
      this.print(
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join('  ')
          .trimEnd(),
      );
  }

  readonly note = (line: string): void => {
    this.clearProgress();
    process.stderr.write(`${printable(line)}\n`);
  };

  readonly warn = (message: string): void => this.note(`sandpiper: ${message}`);

  list(heading: string, items: string[]): void {
    if (items.length === 0) return;
    this.note(heading);
    for (const item of items.slice(0, LISTED_ITEMS)) this.note(`  ${item}`);
    if (items.length > LISTED_ITEMS) this.note(`  and ${items.length - LISTED_ITEMS} more`);
  }

  readonly progress = (message: string): void => {
    if (!process.stderr.isTTY) return;
    process.stderr.write(`${CLEAR_LINE}${printable(message).slice(0, (process.stderr.columns || 80) - 2)}…`);
    this.showsProgress = true;
  };

  clearProgress(): void {
    if (this.showsProgress) process.stderr.write(CLEAR_LINE);
    this.showsProgress = false;
  }

  async ask(question: Question): Promise<string | undefined> {
    const typed = await this.readLine(question);
    return question.choices ? meantBy(typed, question.choices) : typed;
  }

  /** For a question that must not be passed over: Enter takes the first choice, and only Ctrl-C or Ctrl-D none. */
  async choose(question: Question & { choices: string[] }): Promise<string | undefined> {
    const [first = '', ...others] = question.choices;
    for (;;) {
      const typed = await this.readLine({ ...question, choices: [first.toUpperCase(), ...others] });
      const choice = typed?.trim() === '' ? first : meantBy(typed, question.choices);
      if (choice !== undefined || typed === undefined) return choice;
    }
  }

  async confirm(message: string): Promise<boolean> {
    return (await this.ask({ message, choices: ['yes', 'no'] })) === 'yes';
  }

  /** Unlike `confirm`, Enter means yes, and Ctrl-C or Ctrl-D throws `cancelled`. */
  async offer(message: string): Promise<boolean> {
    const answer = await this.choose({ message, choices: ['yes', 'no'] });
    if (answer === undefined) throw cancelled();
    return answer === 'yes';
  }

  private async readLine({ message, choices, secret }: Question): Promise<string | undefined> {
    this.clearProgress();
    const prompt = `${message.split('\n').map(printable).join('\n')}${choices ? ` [${choices.join('/')}]` : ''} `;
    if (secret) process.stderr.write(prompt);
    const output = secret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
    const reader = createInterface({ input: process.stdin, output, terminal: true });
    const answer = await new Promise<string | undefined>((resolve) => {
      reader.once('close', () => resolve(undefined));
      reader.question(prompt).then(resolve, () => resolve(undefined));
    });
    reader.close();
    if (secret || answer === undefined) process.stderr.write('\n');
    return answer;
  }
}

/** The first choice that starts with the answer. */
export function meantBy(answer: string | undefined, choices: string[]): string | undefined {
  const typed = answer?.trim().toLowerCase();
  return typed ? choices.find((choice) => choice.toLowerCase().startsWith(typed)) : undefined;
}

export function showsColour(stream: { isTTY?: boolean }): boolean {
  const { NO_COLOR, TERM } = process.env;
  return stream.isTTY === true && !NO_COLOR && TERM !== 'dumb';
}
