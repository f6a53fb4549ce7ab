import { randomUUID } from 'node:crypto';
import { finished } from 'node:stream/promises';
import { linkClosed, SandpiperError } from '../../sandbox/errors';
import { atMost, withAbortListener, withTimer } from '../../sandbox/waiting';
import type { HostProcess } from '../process';
import { firstLine, errorSummary, quote, stop } from './gateway';

/** Leaves time to answer a question about a key. */
const OPEN_MS = 180_000;
const ANSWER_MS = 60_000;
const CLOSE_MS = 5000;
const KEPT_CHARACTERS = 16_384;

// However its input ends, also when this computer's end was killed, it ends the groups that it was given.
const SERVE = `
end_owned() { for job in $owned; do kill "-\${job%:*}" "-\${job#*:}"; kill -CONT "-\${job#*:}"; done 2>/dev/null; }
owned=
trap end_owned EXIT
trap exit HUP PIPE TERM
echo "$1:0;"
while IFS= read -r request; do eval "$request" </dev/null 2>&1; echo "$1:$?;"; done`;

export interface Answer {
  code: number;
  /** The end of what it printed, on stdout and stderr. */
  text: string;
}

/** The shell that stays open for as long as a link does, and is how its loss is noticed. */
export class ControlShell {
  private readonly closing = new AbortController();
  private readonly marker = randomUUID();
  private readonly waiting: { resolve(answer: Answer): void; reject(reason: unknown): void }[] = [];
  private readonly owned = new Map<number, string>();
  private readonly gone: Promise<unknown>;
  private unparsed = '';
  private stderrTail = '';
  private opened = false;

  readonly closed = this.closing.signal;

  private constructor(
    private readonly program: HostProcess,
    explain: (words: string) => SandpiperError,
  ) {
    program.stdout.setEncoding('utf8').on('data', (text: string) => this.onOutput(text));
    program.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderrTail = (this.stderrTail + text).slice(-KEPT_CHARACTERS);
    });
    // A helper of the program's may hold its streams open.
    this.gone = program.ended.then(() => atMost(250, finished(program.stderr)));
    void this.gone.then(() => {
      if (!this.opened) return this.fail(explain(errorSummary(`${this.stderrTail} ${this.unparsed}`)));
      const words = errorSummary(this.stderrTail.trim().split('\n').at(-1) ?? '');
      this.fail(new SandpiperError('unavailable', `The link to the sandbox was lost. ${words}`.trim()));
    });
  }

  /** `program` runs `RUN_FIRST_LINE`. `explain` is given a summary of its errors if it ends before the shell answers. */
  static async open(
    program: HostProcess,
    explain: (words: string) => SandpiperError,
    signal?: AbortSignal,
  ): Promise<ControlShell> {
    const controlShell = new ControlShell(program, explain);
    const cancel = () => controlShell.fail(new SandpiperError('cancelled', 'Connecting was cancelled.'));
    const greeting = firstLine(`set -- ${controlShell.marker}`, `eval ${quote(SERVE)}`);
    await withAbortListener(signal, cancel, () => controlShell.exchange(greeting, OPEN_MS));
    controlShell.opened = true;
    controlShell.stderrTail = '';
    return controlShell;
  }

  /** Runs a short script with these as its `$1` and so on. Scripts run in turn. Throws only if the link closes. */
  run(script: string, args: readonly string[] = [], limitMs = ANSWER_MS): Promise<Answer> {
    return this.exchange(`(set -- ${quote(...args)}; eval ${quote(script)})\n`, limitMs);
  }

  /** Has a process group sent this signal when the link closes. */
  own(group: number, signal: 'HUP' | 'KILL'): void {
    this.owned.set(group, `${signal}:${group}`);
    this.sendOwned();
  }

  disown(group: number): void {
    if (this.owned.delete(group)) this.sendOwned();
  }

  async close(): Promise<void> {
    this.program.stdin.end();
    await atMost(CLOSE_MS, this.gone);
    this.fail(linkClosed());
  }

  private sendOwned(): void {
    this.exchange(`owned='${[...this.owned.values()].join(' ')}'\n`, ANSWER_MS).catch(() => undefined);
  }

  private async exchange(line: string, limitMs: number): Promise<Answer> {
    this.closed.throwIfAborted();
    const late = `The sandbox did not answer within ${limitMs / 1000} s. Check that it is running.`;
    const answer = new Promise<Answer>((resolve, reject) => {
      this.waiting.push({ resolve, reject });
      if (this.program.stdin.writable) this.program.stdin.write(line);
    });
    return withTimer(limitMs, () => this.fail(new SandpiperError('unavailable', late)), answer);
  }

  private onOutput(text: string): void {
    const parts = (this.unparsed + text).split(new RegExp(`${this.marker}:(\\d{1,3});\n`));
    this.unparsed = (parts.pop() ?? '').slice(-KEPT_CHARACTERS);
    for (let index = 0; index < parts.length; index += 2) {
      this.waiting.shift()?.resolve({ text: parts[index] ?? '', code: Number(parts[index + 1]) });
    }
  }

  private fail(reason: SandpiperError): void {
    if (this.closed.aborted) return;
    this.closing.abort(reason);
    stop(this.program);
    for (const waiter of this.waiting.splice(0)) waiter.reject(reason);
  }
}
