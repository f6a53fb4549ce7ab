// Stored files: JSON with a format version, replaced atomically, and never touched when they make no sense.
import { readFile } from 'node:fs/promises';
import { writeFile } from 'atomically';
import * as z from 'zod';
import { hasCode, messageOf, SandpiperError } from './errors';

export interface StoredFormat<T> {
  version: number;
  schema: z.ZodType<T>;
}

const Versioned = z.object({ format: z.int().positive() });

/** Undefined if there is no such file. */
export async function readStored<T>(file: string, format: StoredFormat<T>): Promise<T | undefined> {
  let version: number;
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(await readFile(file)));
    version = Versioned.parse(json).format;
    if (version <= format.version) return format.schema.parse(json);
  } catch (cause) {
    if (hasCode(cause, 'ENOENT')) return undefined;
    const detail = cause instanceof z.ZodError ? firstIssue(cause) : messageOf(cause);
    throw new SandpiperError(
      'damaged',
      `${file} is damaged (${detail}). It was left as it is: repair it, or move it away.`,
      { cause },
    );
  }
  throw new SandpiperError(
    'damaged',
    `${file} was written by a newer Sandpiper (format ${version}). It was left as it is: upgrade to open it.`,
  );
}

export async function writeStored<T extends object>(
  file: string,
  format: StoredFormat<T>,
  value: T,
): Promise<void> {
  await writeFile(file, JSON.stringify({ format: format.version, ...value }), { mode: 0o600 });
}

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}
