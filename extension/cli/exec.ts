import type { Writable } from 'node:stream';
import type { ExecRequest, ExecResult } from '../client/api';
import type { Invocation } from './invocation';
import { type VariableFlags, variablesFrom } from './variables';

export interface ExecFlags extends VariableFlags {
  timeout?: number;
  cwd?: string;
}

/** What a shell reports for a program that wrote to a closed pipe. */
const BROKEN_PIPE_CODE = 141;

export async function exec(
  invocation: Invocation,
  name: string,
  argv: string[],
  flags: ExecFlags,
): Promise<number> {
  return (await runCommand(invocation, { name, argv, ...commandOptions(flags) })).code;
}

export function commandOptions(flags: ExecFlags): Omit<ExecRequest, 'name' | 'argv'> {
  return { timeoutSeconds: flags.timeout, cwd: flags.cwd, env: variablesFrom(flags, process.env) };
}

export async function runCommand(invocation: Invocation, request: ExecRequest): Promise<ExecResult> {
  const { console } = invocation;
  const client = await invocation.service();
  await invocation.handOverInput(request.name);
  // As with `sandpiper exec … | head`: nobody reads any more, so the command is ended.
  const unread = new AbortController();
  const write = (to: Writable, data: Uint8Array) =>
    new Promise<void>((resolve) => to.write(data, (error) => resolve(error ? unread.abort() : undefined)));

  const command = client.exec(request, {
    signal: AbortSignal.any([invocation.interrupted, unread.signal]),
    onProgress: console.progress,
    onOutput(data, stream) {
      console.clearProgress();
      return write(process[stream], data);
    },
  });
  const feed = async () => {
    for await (const data of process.stdin) await command.write(data as Buffer);
  };
  // Input that cannot be read, such as a closed descriptor, is empty input.
  void feed()
    .catch(() => undefined)
    .then(() => command.endInput());

  const result = await invocation.attentively(() => command.result).finally(() => console.clearProgress());
  for (const warning of result.warnings) console.warn(warning);
  return unread.signal.aborted && !invocation.interrupted.aborted && result.stopped === 'cancelled'
    ? { ...result, code: BROKEN_PIPE_CODE }
    : result;
}
