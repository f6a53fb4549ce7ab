import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { text, texts } from './calls';
import type { SandboxRecord } from './record';

/** A secret as a client gives it, at a boot or later. `name` is the variable that holds its placeholder. */
export const SecretRequestSchema = z.object({ name: text, hosts: texts, value: text });
export type SecretRequest = z.infer<typeof SecretRequestSchema>;

/** An env file may well hold the same key, which would then be in the sandbox after all. */
export function refuseSecretsAmong(
  variables: Record<string, string>,
  { name, secrets }: SandboxRecord,
): void {
  const secret = secrets?.find((one) => Object.hasOwn(variables, one.name));
  if (secret)
    throw new SandpiperError(
      'usage',
      `${secret.name} is a secret of ${name}. Leave it out of the plain variables.`,
    );
}
