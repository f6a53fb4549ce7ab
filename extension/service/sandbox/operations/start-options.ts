import { SandpiperError } from '../../../sandbox/errors';
import type { ProviderOptions } from '../../../sandbox/provider';
import type { Lock } from '../controller';

/** Stores the options that may differ from one start to the next, and refuses a change to any other. */
export async function adoptStartOptions({ sandbox }: Lock, asked: ProviderOptions): Promise<void> {
  const { provider, record } = sandbox;
  const options = provider.resolveOptions({ ...record.options, ...asked });
  const changed = Object.keys(asked).filter((key) => options[key] !== record.options[key]);
  const fixed = changed.find((key) => !provider.startOptions?.includes(key));
  if (fixed !== undefined) throw otherOptions(sandbox.name, fixed, record.options[fixed]);
  if (changed.length > 0) await sandbox.update(() => ({ options }));
}

export function otherOptions(name: string, what: string, actual: unknown): SandpiperError {
  return new SandpiperError(
    'refused',
    `${name} exists with other options: its ${what} is ${JSON.stringify(actual ?? 'none')}. ` +
      'Choose another name, or destroy it first.',
  );
}
