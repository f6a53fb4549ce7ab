import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { linkClosed, SandpiperError } from '../../sandbox/errors';
import type { SandboxProcess } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { withTimer } from '../../sandbox/waiting';
import { type Exchange, MAX_EXCHANGE_MS, MAX_TEXT_BYTES } from './base64-carrier';
import { invalidAnswer } from './syntax';

/**
 * One shell that stays open for many exchanges, and is started again if it ends.
 *
 * `read` takes a line and not a byte more. `head` may read ahead, but nothing follows its input until the
 * answer is in.
 */
export class ShellSession {
  private readonly inTurn = pLimit(1);
  private readonly closing = new AbortController();
  private shell: OpenShell | undefined;

  constructor(private readonly sandbox: Pick<Sandbox, 'spawn' | 'root'>) {}

  readonly exchange: Exchange = (line, input, last) =>
    this.inTurn(async () => {
      this.closing.signal.throwIfAborted();
      const shell = this.shell?.usable ? this.shell : await this.open();
      return shell.ask([`head -c ${input.length} | { ${line}; }\n`, input], last);
    });

  close(): void {
    const reason = linkClosed();
    this.closing.abort(reason);
    this.shell?.end(reason);
  }

  private async open(): Promise<OpenShell> {
    const { signal } = this.closing;
    const ready = randomUUID();
    const loop = `command -v head >/dev/null || exit; echo ${ready}; while IFS= read -r line; do eval "$line"; done`;
    const shell = new OpenShell(
      await this.sandbox.spawn({ argv: ['sh', '-c', loop, 'sandpiper-files', this.sandbox.root], signal }),
    );
    this.shell = shell;
    if (signal.aborted) shell.end(signal.reason as Error);
    await shell.ask([], `${ready}\n`);
    return shell;
  }
}

class OpenShell {
  private failure: Error | undefined;
  private waiting: { take(chunk: Buffer): void; reject(error: Error): void } | undefined;

  constructor(private readonly process: SandboxProcess) {
    const ended = () =>
      this.end(
        new SandpiperError(
          'unavailable',
          'The shell that moves files in the sandbox has ended. It needs sh and head, and is started again on the next try.',
        ),
      );
    process.stdout.on('data', (chunk: Buffer) => this.waiting?.take(chunk)).on('end', ended);
    process.stderr.resume();
    void process.ended.then(ended);
  }

  get usable(): boolean {
    return !this.failure;
  }

  async ask(request: string[], last: string): Promise<Buffer> {
    if (this.failure) throw this.failure;
    const late = 'The sandbox has stopped answering about its files. Try again, or restart it.';
    try {
      const answer = new Promise<Buffer>((resolve, reject) => {
        const chunks: Buffer[] = [];
        let size = 0;
        let tail = Buffer.alloc(0);
        const take = (chunk: Buffer) => {
          chunks.push(chunk);
          size += chunk.length;
          const seam = Buffer.concat([tail, chunk.subarray(0, last.length)]);
          if (size > MAX_TEXT_BYTES) this.end(invalidAnswer('an answer of more than 64 MB'));
          else if (seam.includes(last) || chunk.includes(last)) resolve(Buffer.concat(chunks));
          tail = Buffer.concat([tail, chunk.subarray(-last.length)]).subarray(-last.length);
        };
        this.waiting = { take, reject };
        for (const text of request) this.process.stdin.write(text, 'latin1');
      });
      return await withTimer(
        MAX_EXCHANGE_MS,
        () => this.end(new SandpiperError('unavailable', late)),
        answer,
      );
    } finally {
      this.waiting = undefined;
    }
  }

  end(reason: Error): void {
    if (this.failure) return;
    this.failure = reason;
    this.waiting?.reject(reason);
    this.process.stdin.end();
    abandon(this.process);
  }
}

/** Ends a command of our own, and lets go of it. */
export function abandon(process: SandboxProcess): void {
  const dispose = () => process.dispose();
  process.signal('SIGKILL').then(dispose, dispose);
}
