// What could come next on a command line. It follows from the commands' own declarations, and never wakes a sandbox.
import type { Argument, Command, Option } from 'commander';
import { AUTO } from '../../client/auto-provider';
import { findSandbox } from '../../client/find-sandbox';
import type { ServiceClient } from '../../client/service-client';
import { isSameName } from '../../sandbox/text';
import { mayOmitName } from '../implied-name';
import type { Invocation } from '../invocation';
import { readWords, type Reading } from '../words';

type Candidate = [word: string, description?: string];
type Source = (call: ServiceClient['call'], sandbox: string) => Promise<string[]>;

/** No shell acts on these characters. A sandbox chooses its files' names, so no others are offered. */
const PLAIN_WORD = /^[\w./+-]+:?$/;
const WORD = /(?:[^\s"']+|"[^"]*"?|'[^']*'?)+/g;

const namesOf = (call: ServiceClient['call']) => call.names({ folder: process.cwd() });
const sandboxes: Source = async (call) => (await namesOf(call)).all;
const places: Source = async (call) => (await namesOf(call)).all.map((name) => `${name}:`);
const providers: Source = async (call) => [AUTO, ...(await call.providers()).map(({ id }) => id)];
const templates: Source = async (call) => (await call.templates()).map(({ label }) => label);
const pending: Source = async (call, name) => (await call.changes(name)).pending.map(({ path }) => path);
const checkpoints: Source = async (call, name) => {
  const sandbox = await findSandbox(call, name);
  return sandbox?.checkpoints.map(({ label }) => label) ?? [];
};

/** By an option or an argument, after its command if it is not the same for all. */
const SOURCES: Record<string, Source> = {
  name: sandboxes,
  '--name': sandboxes,
  '--sandbox': sandboxes,
  '--provider': providers,
  '--never': providers,
  '--from': templates,
  'rm label': templates,
  'fork --from': checkpoints,
  'rollback label': checkpoints,
  'checkpoint label': checkpoints,
  'diff paths': pending,
  'accept paths': pending,
  'reject paths': pending,
  'resolve path': pending,
  'cp source': places,
  'cp destination': places,
};

/** `line` ends at the cursor. */
export async function candidatesFor(invocation: Invocation, program: Command, line: string) {
  const [, ...words] = (line.match(WORD) ?? []).map((word) => word.replace(/["']/g, ''));
  let typed = /\s$/.test(line) ? '' : (words.pop() ?? '');
  const [, flag, value = ''] = /^(--[^=]+)=(.*)/.exec(typed) ?? [];
  if (flag && words.push(flag)) typed = value;

  const asksForHelp = words[0] === 'help';
  const reading = readWords(program, asksForHelp ? words.slice(1) : words);
  const all = await allCandidates(invocation, reading, typed);
  // Before a letter is typed, a sandbox's name would hide the files that cp takes too.
  return all.filter(
    ([word]) => PLAIN_WORD.test(word) && word.startsWith(typed) && (typed || !word.endsWith(':')),
  );
}

async function allCandidates(invocation: Invocation, reading: Reading, typed: string): Promise<Candidate[]> {
  const { command, operands, open, beforeDashes } = reading;
  const help = command.createHelp();
  if (beforeDashes !== undefined) return [];
  if (typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  if (command.commands.length > 0)
    return operands.length > 0
      ? []
      : help.visibleCommands(command).map((one) => [one.name(), one.description()]);

  const valuesOf = async (slot: Option | Argument | undefined, sandbox = ''): Promise<Candidate[]> => {
    const key = (slot && ('flags' in slot ? slot.long : slot.name())) ?? '';
    const source = SOURCES[`${command.name()} ${key}`] ?? SOURCES[key];
    const found = source && (await source((await invocation.service()).call, sandbox).catch(() => []));
    return (slot?.argChoices ?? found ?? []).map((word) => [word]);
  };
  const slots = command.registeredArguments;
  const slotAt = (index: number) => slots[index] ?? (slots.at(-1)?.variadic ? slots.at(-1) : undefined);
  const [first] = operands;
  if (!mayOmitName(command)) return valuesOf(open ?? slotAt(operands.length), first);

  const { all, here } = await namesOf((await invocation.service()).call);
  if (first !== undefined && all.some((name) => isSameName(name, first)))
    return valuesOf(open ?? slotAt(operands.length), first);
  const implied = here.length === 1 ? here[0] : undefined;
  if (open) return valuesOf(open, implied);
  return [
    ...(first === undefined ? await valuesOf(slots[0]) : []),
    ...(implied === undefined ? [] : await valuesOf(slotAt(operands.length + 1), implied)),
  ];
}
