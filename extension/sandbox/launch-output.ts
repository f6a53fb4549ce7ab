import { Transform, type TransformCallback } from 'node:stream';
import { SandpiperError } from './errors';
import type { Launch } from './launch';
import { findMarker } from './marker';
import { printable } from './text';

/** Enough for a report, and for the last words of a shell that gave up. */
const KEPT_BYTES = 400;

/** Hides everything up to and including "MARKER:REPORT;", wherever the chunks happen to be split. */
class AfterMarker extends Transform {
  /** Undefined if the stream ends without one. */
  readonly report: Promise<string | undefined>;
  /** The end of what was hidden, a character per byte. */
  hidden = '';
  private settle!: (report?: string) => void;
  private passing = false;

  constructor(private readonly marker: string) {
    super();
    this.report = new Promise((resolve) => (this.settle = resolve));
    this.once('finish', this.settle).once('close', this.settle);
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    if (this.passing) return done(null, chunk);
    const text = this.hidden + chunk.toString('latin1');
    const match = findMarker(this.marker, text);
    if (!match) {
      this.hidden = text.slice(-KEPT_BYTES);
      return done();
    }
    this.passing = true;
    this.settle(match.value);
    const rest = chunk.subarray(match.end - this.hidden.length);
    done(null, rest.length > 0 ? rest : undefined);
  }
}

/** Write the shell's output into these streams, and read the program's from them. */
export class LaunchOutput {
  readonly stdout: AfterMarker;
  /** On a terminal, end it at once. */
  readonly stderr: AfterMarker;

  private readonly folder: string;

  constructor({ marker, cwd }: Launch) {
    this.folder = `The working folder ${JSON.stringify(cwd)}`;
    this.stdout = new AfterMarker(marker);
    this.stderr = new AfterMarker(`${marker}-stderr`);
  }

  /** The program's pid, which is also its session's. Throws if the streams end before it has started. */
  async started(): Promise<number> {
    const report = await this.stdout.report;
    if (Number(report) > 1) return Number(report);
    if (report === 'absent') {
      throw new SandpiperError('not-found', `${this.folder} does not exist in the sandbox. Choose another.`);
    }
    if (report === 'outside') {
      throw new SandpiperError('usage', `${this.folder} leads outside the workspace. Choose one inside it.`);
    }
    await this.stderr.report;
    const words = Buffer.from(`${this.stdout.hidden} ${this.stderr.hidden}`, 'latin1').toString();
    const said = printable(words.replace(/\s+/g, ' ').trim());
    throw new SandpiperError(
      'failed',
      `The sandbox's shell ended before the program started${said && `, saying "${said}"`}. Check its login profile.`,
    );
  }
}
