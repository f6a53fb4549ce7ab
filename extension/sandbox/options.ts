import type * as z from 'zod';
import { SandpiperError } from './errors';
import type { ProviderOptions } from './provider';
import { firstIssue } from './stored';

export function parseOptions<T>(provider: string, schema: z.ZodType<T>, given: ProviderOptions): T {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  throw new SandpiperError(
    'usage',
    `Wrong option for the ${provider} provider: ${firstIssue(result.error)}.`,
  );
}
