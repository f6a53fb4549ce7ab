// How the tools run a command line.
import type { ExecResult } from '../../client/api';
import { Excerpt } from './excerpt';
import type { Opened } from './tools';

const IN_BASH = 'command -v bash >/dev/null 2>&1 && exec bash -c "$1"; exec sh -c "$1"';

interface Line {
  command: string;
  timeoutSeconds?: number;
  signal: AbortSignal;
  onOutput: (data: Uint8Array, stream: 'stdout' | 'stderr') => void;
}

/** In bash if the sandbox has it, and with no input. */
export function runLine({ client, name }: Opened, line: Line): Promise<ExecResult> {
  const { command, timeoutSeconds, ...options } = line;
  const running = client.exec({ name, argv: ['sh', '-c', IN_BASH, 'sh', command], timeoutSeconds }, options);
  void running.endInput();
  return running.result;
}

export async function outputOf(sandbox: Opened, line: Omit<Line, 'onOutput'>) {
  const output = { stdout: new Excerpt(), stderr: new Excerpt() };
  const result = await runLine(sandbox, { ...line, onOutput: (data, stream) => output[stream].add(data) });
  return { ...result, stdout: output.stdout.toString(), stderr: output.stderr.toString() };
}

/** A command's warnings, less the last if it only says that changes wait for review: an agent's always do. */
export function notesOn({ warnings, needsDecision }: ExecResult): string {
  const notes = needsDecision ? warnings.slice(0, -1) : warnings;
  return notes.length > 0
    ? `Notes from Sandpiper. Only the user can run a sandpiper command:\n${notes.join('\n')}`
    : '';
}
