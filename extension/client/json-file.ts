// Small JSON files that people edit: comments, trailing commas and a byte order mark are allowed.
import { readFileSync, statSync } from 'node:fs';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { SandpiperError } from '../sandbox/errors';

const LARGEST_BYTES = 256 * 1024;

export function readObject(file: string): Record<string, unknown> | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > LARGEST_BYTES)
    throw mistake(file, 'it must be a file of at most 256 KB');
  const text = new TextDecoder().decode(readFileSync(file));
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split('\n').length;
    throw mistake(file, `line ${line} is not JSON in UTF-8 (${printParseErrorCode(first.error)})`);
  }
  if (typeof value !== 'object' || Array.isArray(value)) throw mistake(file, 'it must hold an object');
  return value as Record<string, unknown>;
}

export function mistake(file: string, what: string): SandpiperError {
  return new SandpiperError('damaged', `${file} cannot be used: ${what}.`);
}
