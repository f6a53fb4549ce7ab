import type { ServiceContext } from './contract/feature';
import { describeState } from './registry/describe';
import type { Registry } from './registry/registry';
import type { PartFactory } from './sandbox/parts';

type Basics = Pick<
  ServiceContext,
  'home' | 'bundles' | 'installation' | 'clients' | 'status' | 'log' | 'warn' | 'redact'
>;

/** The service as features see it: the registry, with a context in the place of each controller. */
export function createServiceContext(basics: Basics, registry: Registry, parts: PartFactory): ServiceContext {
  const context: ServiceContext = {
    ...basics,
    get sandboxes() {
      return registry.sandboxes.map(parts.contextOf);
    },
    sandbox: (name) => parts.contextOf(registry.get(name)),
    perSandbox(create) {
      const of = parts.register(create);
      return {
        of,
        named: (name) => of(context.sandbox(name)),
        get all() {
          return context.sandboxes.map(of);
        },
      };
    },
    providers: registry.providers,
    providerFor: (...args) => registry.providerFor(...args),
    release: (...args) => registry.release(...args),
    describe: () => describeState(registry),
  };
  return context;
}
