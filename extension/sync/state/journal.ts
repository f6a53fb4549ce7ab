// What sync set out to do since the agreed state was last committed. It is written ahead of each change and
// not flushed: it only ever helps to recognise our own writes, and is believed only where a side bears it out.
import { closeSync, fsyncSync, openSync, writeSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { writeFileSync } from 'atomically';
import * as z from 'zod';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import { SIDES, VERSION_TEXT } from './entries';

const FORMAT = 1;
const MAX_STALE_LINES = 1000;

export const VersionText = z.string().regex(VERSION_TEXT);

/** The side `to` was about to get `version` in place of `before`. */
export const Intent = z.object({
  path: z.string(),
  to: z.enum(SIDES),
  version: VersionText,
  before: VersionText.optional(),
});
export type Intent = z.infer<typeof Intent>;

const Header = z.object({ format: z.int().positive(), identity: z.string(), first: z.int().nonnegative() });
const Line = z.union([Intent, z.object({ rewound: z.literal(true) })]);
export type JournalLine = z.infer<typeof Line>;

function parseLine<T>(schema: z.ZodType<T>, line: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(line ?? ''));
  } catch {
    return undefined;
  }
}

/** Lines are numbered for life, so that the agreed state can say how many it has taken in. */
export class Journal {
  private descriptor: number | undefined;
  private staleLines = 0;

  private constructor(
    private readonly file: string,
    private readonly identity: string,
    private first: number,
    public lines: JournalLine[],
  ) {}

  static async open(file: string, identity: string, committed: number): Promise<Journal> {
    let text;
    try {
      text = await readFile(file, 'utf8');
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return new Journal(file, identity, committed, []);
      throw error;
    }
    const [head, ...rest] = text.split('\n');
    const header = parseLine(Header, head);
    if (!header || header.format > FORMAT) {
      throw new SandpiperError(
        'damaged',
        `${file} is damaged, or was written by a newer Sandpiper. It was left as it is: upgrade, or move it away.`,
      );
    }
    const uncommitted = header.identity === identity ? rest.slice(Math.max(committed - header.first, 0)) : [];
    // A kill or a power cut may have torn the end.
    return new Journal(
      file,
      identity,
      committed,
      uncommitted.flatMap((line) => parseLine(Line, line) ?? []),
    );
  }

  get end(): number {
    return this.first + this.lines.length;
  }

  append(lines: JournalLine[], { flush = false } = {}): void {
    try {
      if (this.descriptor === undefined) {
        const header = { format: FORMAT, identity: this.identity, first: this.first };
        writeFileSync(this.file, textOf([header, ...this.lines]), { mode: 0o600 });
        this.descriptor = openSync(this.file, 'a');
      }
      writeSync(this.descriptor, textOf(lines));
      if (flush) fsyncSync(this.descriptor);
    } finally {
      for (const line of lines) this.lines.push(line);
    }
  }

  /** Drops the lines before this one. The file keeps them while that is cheaper than writing it anew. */
  trim(end: number): void {
    this.lines = this.lines.slice(end - this.first);
    this.staleLines += end - this.first;
    this.first = end;
    if (this.staleLines > MAX_STALE_LINES) this.close();
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.staleLines = 0;
  }
}

function textOf(lines: object[]): string {
  return lines.map((line) => `${JSON.stringify(line)}\n`).join('');
}
