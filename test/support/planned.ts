import { onTestFinished } from 'vitest';
import type { Provider, ProviderContext, ProviderOptions } from '../../extension/sandbox/provider';
import { operation, providerContext } from './provider-context';

/** A provider and the ref of a sandbox that is still to be created. Its links close when the test ends. */
export function planned(
  factory: (context: ProviderContext) => Provider,
  options: ProviderOptions,
  overrides: Partial<ProviderContext>,
) {
  const context = providerContext(overrides);
  onTestFinished(() => context.dispose());
  const provider = factory(context);
  const ref = context.newRef(provider, options);
  return {
    provider,
    ref,
    create: async () => (ref.id = await provider.create(ref, operation())),
    async connect() {
      const sandbox = await provider.connect(ref, operation());
      onTestFinished(() => sandbox.close());
      return sandbox;
    },
  };
}
