// Inside a synced folder, the sandbox's name may be left out. It is put back before the command line is parsed.
import type { Command } from 'commander';
import { SandpiperError } from '../sandbox/errors';
import { isSameName, listed } from '../sandbox/text';
import type { Invocation } from './invocation';
import { readWords, type Reading } from './words';

/** These mean something else without a name, or are about a sandbox that no folder has any more. */
const NEVER_IMPLIED = ['history', 'log', 'dismiss'];
/** `destroy $name --force` with an empty variable must not destroy this folder's sandbox. */
const NOT_IMPLIED_WITH: Record<string, string[]> = { destroy: ['--all', '--force'] };

export function mayOmitName(command: Command): boolean {
  return command.registeredArguments[0]?.name() === 'name' && !NEVER_IMPLIED.includes(command.name());
}

/** Whatever could be meant as a sandbox's name is taken as one, so a line that worked means what it did. */
export async function withName(invocation: Invocation, program: Command, words: string[]): Promise<string[]> {
  const reading = readWords(program, words);
  const lack = lackOfName(reading);
  if (!lack) return words;

  const [word] = reading.operands;
  const { call } = await invocation.service();
  // An older service cannot tell, and the line is then parsed as it is.
  const names = await call.names({ folder: process.cwd(), word }).catch(() => undefined);
  if (!names) return words;
  const isName = word !== undefined && names.all.some((name) => isSameName(name, word));
  const isProgram = runsProgram(reading.command);
  if (lack === 'possible') {
    if (isName && isProgram && names.here.length > 0)
      invocation.console.warn(`"${word}" is taken as the sandbox's name. Put a name before the "--".`);
    if (isName || (names.wasName && !isProgram) || names.here.length === 0) return words;
  } else if (isName && !isProgram) {
    // It is another argument that is missing.
    return words;
  }
  return words.toSpliced(reading.depth, 0, onlySandbox(names));
}

/** The name of the one sandbox that syncs the current folder. */
export function onlySandbox({ here, all }: { here: string[]; all: string[] }): string {
  const [only] = here;
  if (only !== undefined && here.length === 1) return only;
  if (only !== undefined)
    throw new SandpiperError('usage', `${listed(here)} sync this folder. Name the one that you mean.`);
  const remedy = all.length > 0 ? `Name one of: ${all.join(', ')}.` : 'Run "sandpiper boot --sync ." first.';
  throw new SandpiperError('usage', `The sandbox's name is missing, and none syncs this folder. ${remedy}`);
}

/** Whether the name is missing, judged by the words alone. Undefined if it is there, or may not be left out. */
function lackOfName({ command, operands, beforeDashes, options }: Reading) {
  if (!mayOmitName(command)) return undefined;
  const exceptions = NOT_IMPLIED_WITH[command.name()] ?? [];
  if (options.some((option) => !option || exceptions.includes(option.long ?? ''))) return undefined;
  // Without the dashes, a mistyped name would be run as a program.
  if (runsProgram(command) && beforeDashes !== 0) return undefined;

  const others = command.registeredArguments.slice(1);
  const least = others.filter(({ required }) => required).length;
  const most = others.at(-1)?.variadic ? Infinity : others.length;
  if (operands.length < least || operands.length > most) return undefined;
  return operands.length > least ? 'possible' : 'certain';
}

function runsProgram(command: Command): boolean {
  return command.registeredArguments.at(-1)?.name() === 'argv';
}
