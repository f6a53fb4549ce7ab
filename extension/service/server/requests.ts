import * as z from 'zod';
import type { Hello } from '../../client/wire';
import { SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';
import { flag, text, variables } from '../contract/calls';

export const HelloSchema: z.ZodType<Hello> = z.object({
  id: text,
  installation: text,
  environment: variables,
  hostsPages: flag,
  answers: flag,
  followsState: flag,
});

export function parseRequest<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new SandpiperError(
    'usage',
    `Wrong value for ${what}: ${firstIssue(result.error).replace(/^\d+[.:] ?/, '')}.`,
  );
}

/** All that was declared, by name. A second declaration of a name would silently replace the first. */
export function byName<T>(declarations: (Record<string, T> | undefined)[]): Map<string, T> {
  const all = new Map<string, T>();
  for (const [name, declared] of declarations.flatMap((some = {}) => Object.entries(some))) {
    if (all.has(name)) throw new Error(`${name} is declared twice.`);
    all.set(name, declared);
  }
  return all;
}
