import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { CAPABILITIES } from '../../../extension/sandbox/capabilities';
import { offeredCapabilities } from '../../../extension/service/capabilities/snapshot';
import { PROVIDERS } from '../../../extension/service/providers';
import { providerContext } from '../../support/provider-context';

test("the docs' table is what the providers declare", async () => {
  const context = providerContext();
  onTestFinished(() => context.dispose());
  const providers = Object.values(PROVIDERS).map((create) => create(context));
  const traits = await Promise.all(providers.map((provider) => provider.traits(provider.resolveOptions({}))));
  const row = (cells) => `| ${cells.join(' | ')} |`;
  const table = [
    row(['', ...providers.map(({ id }) => `\`${id}\``)]),
    `${'|---'.repeat(providers.length + 1)}|`,
    row(['Isolation', ...traits.map(({ isolation }) => isolation)]),
    ...CAPABILITIES.map((name) =>
      row([`\`${name}\``, ...traits.map((one) => (offeredCapabilities(one).includes(name) ? 'yes' : 'no'))]),
    ),
  ].join('\n');
  expect(providers.map(({ id }) => id)).toEqual(Object.keys(PROVIDERS));
  expect(readFileSync(new URL('../../../docs/providers.md', import.meta.url), 'utf8')).toContain(table);
});
