import type { Writable } from 'node:stream';
import type { ExecRequest, ExecResult } from '../client/api';
import { passInput } from './command-input';
import type { Invocation } from './invocation';
import { colourDepth, handOver, openUserTerminal, sizeOf } from './user-terminal';
import { type VariableFlags, variablesFrom } from './variables';

export interface ExecFlags extends VariableFlags {
  timeout?: number;
  cwd?: string;
  tty?: boolean;
}

type CommandRequest = Omit<ExecRequest, 'terminal'> & { tty?: boolean };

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

export function commandOptions(flags: ExecFlags): Omit<CommandRequest, 'name' | 'argv'> {
  const { timeout, cwd, tty } = flags;
  return { timeoutSeconds: timeout, cwd, tty, env: variablesFrom(flags, process.env) };
}

/** With `tty`, the command gets a terminal that follows the user's, and every key, Ctrl-C too. */
export async function runCommand(
  invocation: Invocation,
  { tty = false, ...request }: CommandRequest,
): Promise<ExecResult> {
  const { console } = invocation;
  const user = tty ? openUserTerminal() : undefined;
  const { stdin, stdout } = user ?? process;
  const client = await invocation.service();
  await invocation.handOverInput(request.name);
  // As with `sandpiper exec … | head`: nobody reads any more, so the command is ended.
  const unread = new AbortController();
  const write = (to: Writable, data: Uint8Array) =>
    new Promise<void>((resolve) => to.write(data, (error) => resolve(error ? unread.abort() : undefined)));

  let isMidLine = false;
  const command = client.exec(
    user ? { ...request, terminal: sizeOf(user), env: { ...colourDepth(), ...request.env } } : request,
    {
      signal: AbortSignal.any([invocation.interrupted, unread.signal]),
      onProgress(message) {
        // Progress is drawn over its line.
        if (isMidLine) process.stderr.write('\r\n');
        isMidLine = false;
        console.progress(message);
      },
      onOutput(data, stream) {
        console.clearProgress();
        const to = stream === 'stdout' ? stdout : process.stderr;
        if (to.isTTY && process.stderr.isTTY && data.length > 0) isMidLine = data.at(-1) !== 0x0a;
        return write(to, data);
      },
    },
  );
  const giveBack = user && handOver(user, command);
  const stopInput = passInput(stdin, command, tty);

  let result: ExecResult | undefined;
  try {
    result = await invocation.attentively(() => command.result);
  } finally {
    stopInput();
    giveBack?.({ cutOff: !result || result.stopped !== undefined || result.code > 128 });
    console.clearProgress();
  }
  for (const warning of result.warnings) console.warn(warning);
  return unread.signal.aborted && !invocation.interrupted.aborted && result.stopped === 'cancelled'
    ? { ...result, code: BROKEN_PIPE_CODE }
    : result;
}
