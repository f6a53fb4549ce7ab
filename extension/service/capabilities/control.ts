import type { Readable } from 'node:stream';
import pLimit, { type LimitFunction } from 'p-limit';
import { abandon } from '../../files/shell/session';
import { linkClosed, SandpiperError } from '../../sandbox/errors';
import type { SandboxProcess } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { withDeadline } from '../../sandbox/waiting';
import { exitCodeOf } from '../processes/exit-code';

export interface ControlResult {
  code: number;
  stdout: Buffer;
  stderr: string;
}

export interface ControlOptions {
  /** Needs duplex commands. */
  input?: string;
  maxBytes?: number;
  maxMs?: number;
}

const MAX_BYTES = 16 * 1024 * 1024;
const MAX_MS = 60_000;
/** Below the ten sessions that sshd allows on one connection. */
const AT_ONCE = 4;

/** Starts a command that is ended if the signal aborts, now or later. */
export async function spawnUntil(
  sandbox: Sandbox,
  argv: readonly string[],
  signal: AbortSignal,
): Promise<SandboxProcess> {
  const process = await sandbox.spawn({ argv, signal });
  if (signal.aborted) abandon(process);
  else signal.addEventListener('abort', () => abandon(process));
  return process;
}

/** Our own short commands. Users' programs never enter its queue. */
export class Control {
  private readonly queue: LimitFunction;
  private readonly closing = new AbortController();

  constructor(
    private readonly sandbox: Sandbox,
    independent: boolean,
  ) {
    this.queue = pLimit(independent ? AT_ONCE : 1);
  }

  run(
    argv: readonly string[],
    { input, maxBytes = MAX_BYTES, maxMs = MAX_MS }: ControlOptions = {},
  ): Promise<ControlResult> {
    const late = () =>
      new SandpiperError(
        'unavailable',
        `The sandbox did not answer within ${maxMs / 1000} s. Try again, or restart it.`,
      );
    return this.queue(() =>
      withDeadline(maxMs, late, this.closing.signal, async (signal) => {
        const process = await spawnUntil(this.sandbox, argv, signal);
        try {
          process.stdin.end(input);
          const [stdout, stderr, end] = await Promise.all([
            collect(process.stdout, maxBytes),
            collect(process.stderr, maxBytes),
            process.ended,
          ]);
          if (end.kind === 'lost')
            throw new SandpiperError('unavailable', 'The link to the sandbox was lost.');
          process.dispose();
          return { code: exitCodeOf(end), stdout, stderr: stderr.toString() };
        } catch (error) {
          abandon(process);
          throw error;
        }
      }),
    );
  }

  /** Runs a script with these as its `$1` and so on, and throws unless it succeeds. */
  async script(purpose: string, script: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.run(['sh', '-c', script, 'sh', ...args]);
    if (code === 0) return stdout.toString('latin1');
    const detail = printable(stderr.trim().slice(-300)) || `exit code ${code}`;
    throw new SandpiperError(
      'failed',
      `The sandbox could not ${purpose} (${detail}). Check that its /tmp is writable and has room.`,
    );
  }

  close(): void {
    this.closing.abort(linkClosed());
  }
}

async function collect(stream: Readable, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new SandpiperError(
        'damaged',
        `The sandbox answered with more than ${Math.round(maxBytes / 2 ** 20)} MB, and was cut off.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
