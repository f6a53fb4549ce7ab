// Reads a command line as commander will, but without acting on it or objecting to it.
import type { Command, Option } from 'commander';

export interface Reading {
  command: Command;
  /** How many words name the command, as the two of `template save` do. */
  depth: number;
  operands: string[];
  /** How many operands come before a `--`, if there is one. */
  beforeDashes?: number;
  /** Undefined stands for one that the command does not have, such as `--help`. */
  options: (Option | undefined)[];
  /** The option whose value one more word would be. */
  open?: Option;
}

export function readWords(program: Command, words: readonly string[]): Reading {
  const reading: Reading = { command: program, depth: 0, operands: [], options: [] };
  for (const word of words) {
    const next = reading.command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
    if (!next) break;
    reading.command = next;
    reading.depth++;
  }

  let needsValue = false;
  for (const word of words.slice(reading.depth)) {
    const { open } = reading;
    if (reading.beforeDashes !== undefined) {
      reading.operands.push(word);
    } else if (open && (needsValue || !isFlag(word))) {
      reading.open = open.variadic ? open : undefined;
      needsValue = false;
    } else if (word === '--') {
      reading.beforeDashes = reading.operands.length;
      reading.open = undefined;
    } else if (isFlag(word)) {
      const { options, hasValue } = readFlag(reading.command, word);
      const last = options.at(-1);
      reading.options.push(...options);
      reading.open = last && takesValue(last) && !hasValue ? last : undefined;
      needsValue = reading.open?.required ?? false;
    } else {
      reading.operands.push(word);
    }
  }
  return reading;
}

function isFlag(word: string): boolean {
  return /^-./.test(word);
}

function takesValue(option: Option): boolean {
  return option.required || option.optional;
}

/** `--long`, `--long=VALUE`, or short ones in a row, of which the last may have its value attached. */
function readFlag(command: Command, word: string): { options: Reading['options']; hasValue: boolean } {
  if (word.startsWith('--')) {
    const [flag] = word.split('=');
    return { options: [command.options.find(({ long }) => long === flag)], hasValue: flag !== word };
  }
  const options = [];
  for (let at = 1; at < word.length; at++) {
    const option = command.options.find(({ short }) => short === `-${word[at]}`);
    options.push(option);
    if (option && takesValue(option)) return { options, hasValue: at < word.length - 1 };
  }
  return { options, hasValue: false };
}
