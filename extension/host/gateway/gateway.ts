// A gateway is a program on this computer, such as ssh or docker, that runs a shell somewhere else. Its command
// line is always the same. What varies follows on stdin, where no other shell parses it and no process list shows it.
import path from 'node:path';
import type { TerminalSize } from '../../sandbox/process';
import type { ProviderContext } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import type { HostProcess, HostRequest } from '../process';

export interface Gateway {
  /**
   * Runs `sh -c SCRIPT` over there, as the leader of a session, on a PTY if a size is given.
   * The script is one line without single quotes, backslashes or exclamation marks.
   */
  start(script: string, terminal?: TerminalSize): Promise<HostProcess>;
  /** Whether resizing the program resizes the far PTY. */
  readonly passesResizes: boolean;
}

/** `read` takes a line and not a byte more, and fails on one that was cut short. */
export const RUN_FIRST_LINE = 'IFS= read -r sandpiper_line && eval "$sandpiper_line"';

const DEFINE_NEWLINE = "sandpiper_newline=$(printf '\\n.'); sandpiper_newline=${sandpiper_newline%.}";

/** The line that `RUN_FIRST_LINE` waits for. */
export function firstLine(...commands: string[]): string {
  return `${[DEFINE_NEWLINE, ...commands].join('; ')}\n`;
}

/** Words for a line that `firstLine` has begun, or for a later one in the same shell. */
export function quote(...words: readonly string[]): string {
  const escape = (word: string) =>
    word.replaceAll("'", String.raw`'\''`).replaceAll('\n', () => `'"$sandpiper_newline"'`);
  return words.map((word) => `'${escape(word)}'`).join(' ');
}

/** How the user's own programs are run: with their environment, and away from any folder that a sandbox can fill. */
export function asUser(context: Pick<ProviderContext, 'environment'>): Pick<HostRequest, 'cwd' | 'env'> {
  const variables = Object.entries(context.environment()).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return { cwd: path.resolve('/'), env: Object.fromEntries(variables) };
}

/** Windows spells it Path. */
export function searchPathOf({ env }: Pick<HostRequest, 'env'>): string | undefined {
  return env.PATH ?? env.Path;
}

/** Ends the program on this computer, with its helpers. */
export function stop(program: HostProcess): void {
  void program.signal('SIGKILL').catch(() => undefined);
  program.dispose();
}

const SUMMARY_CHARACTERS = 600;

/** The end of a program's complaint, as one harmless line: its last whole lines, or else its last whole words. */
export function errorSummary(text: string): string {
  const whole = text.trim();
  const end = whole.slice(-SUMMARY_CHARACTERS);
  const kept = end === whole ? end : `…${end.replace(/^[^\n]*\n|^\S*\s/, ' ')}`;
  return printable(kept.replace(/[\s@]{3,}|\s+/g, ' '));
}
