import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { SandpiperError } from './errors';
import type { Sandbox } from './provider';
import { printable } from './text';
import { untilAborted } from './waiting';

const QUOTED_CHARACTERS = 500;

export interface PipedRun {
  argv: readonly string[];
  input?: Readable;
  /** It is ended with the program's output. */
  output?: Writable;
  /** Completes "Could not …". */
  purpose: string;
  signal: AbortSignal;
}

/** Runs a program between two streams. Throws, quoting its last words, unless it exits with 0. */
export async function runPiped(sandbox: Pick<Sandbox, 'spawn'>, run: PipedRun): Promise<void> {
  const { argv, input, output, purpose, signal } = run;
  const program = await sandbox.spawn({ argv, signal });
  let complaint = '';
  program.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-QUOTED_CHARACTERS);
  });
  const succeeded = program.ended.then((end) => {
    if (end.kind === 'exit' && end.code === 0) return;
    const reason = end.kind === 'lost' ? 'the sandbox stopped answering' : printable(complaint.trim());
    throw new SandpiperError('failed', `Could not ${purpose}: ${reason || `${argv[0]} failed`}.`);
  });
  try {
    await untilAborted(
      Promise.all([
        input ? pipeline(input, program.stdin) : program.stdin.end(),
        output ? pipeline(program.stdout, output) : program.stdout.resume(),
        succeeded,
      ]),
      signal,
    );
  } catch (error) {
    await program.signal('SIGKILL').catch(() => undefined);
    throw error;
  } finally {
    program.dispose();
  }
}
