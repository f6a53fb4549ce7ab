import type { ProviderInfo } from '../../client/api';
import type { ProviderOptions } from '../../sandbox/provider';

export type Offer = ProviderInfo['variants'][number] & { provider: ProviderInfo };

/** The default provider comes first, and of each provider's variants the one that its settings describe. */
export function orderedOffers(
  providers: readonly ProviderInfo[],
  preferred: string | undefined,
  defaultsOf: (provider: string) => ProviderOptions,
): Offer[] {
  return firstIf(providers, ({ id }) => id === preferred).flatMap((provider) => {
    const defaults = defaultsOf(provider.id);
    const isDefault = ({ options }: { options: ProviderOptions }) =>
      Object.entries(options).every(([key, value]) => defaults[key] === value);
    return firstIf(provider.variants, isDefault).map((variant) => ({ ...variant, provider }));
  });
}

function firstIf<T>(items: readonly T[], isFirst: (item: T) => boolean): T[] {
  return items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));
}
