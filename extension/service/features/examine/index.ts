// What can be learned of a provider without booting anything.
import * as z from 'zod';
import type { ProviderInfo } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import type { Provider } from '../../../sandbox/provider';
import { TOOLS } from '../../../sandbox/tools';
import { call, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { ProviderOptionsSchema } from '../../contract/record';
import { examine } from './examine';

type Service = Pick<ServiceContext, 'providers' | 'providerFor' | 'sandboxes' | 'redact'>;

export function examineFeature(service: Service) {
  return {
    calls: {
      providers: call([], () => Promise.all(service.providers.map(describeProvider))),
      /** Throws `usage` unless the provider takes these options. */
      checkOptions: call([text, ProviderOptionsSchema], ([id, options], client) => {
        service.providerFor(client, id, options).provider.resolveOptions(options);
      }),
      /** A cloud is asked for its list of sandboxes, which proves the key. */
      examine: call([text, ProviderOptionsSchema, z.array(z.enum(TOOLS))], ([id, options, tools], client) =>
        examine(service.providerFor(client, id, options), options, tools, service.redact),
      ),
      /** The account's sandboxes that have no record here. This also proves a key. */
      adoptable: call([text, ProviderOptionsSchema], async ([id, options], client) => {
        const { provider } = service.providerFor(client, id, options);
        if (!provider.list) throw new SandpiperError('unsupported', `${id} has no sandboxes to adopt.`);
        const listed = await provider.list(provider.resolveOptions(options));
        const known = new Set(service.sandboxes.map(({ record }) => record.id));
        return listed
          .filter((found) => !known.has(found.id))
          .map(({ id, label, state }) => ({ id, label, state }));
      }),
    },
  } satisfies Feature;
}

async function describeProvider(provider: Provider): Promise<ProviderInfo> {
  const variants = provider.variants.map(async (variant) => {
    const { isolated, isolation } = await provider.traits(provider.resolveOptions(variant.options));
    return { ...variant, isolated, isolation };
  });
  const { id, speed, keyVariable, requires, projectOptions } = provider;
  return {
    id,
    speed,
    keyVariable,
    requires,
    projectOptions,
    takesDevContainers: provider.prepareImage !== undefined,
    canList: provider.list !== undefined,
    variants: await Promise.all(variants),
  };
}
