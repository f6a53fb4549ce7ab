import { expect, test, vi } from 'vitest';
import { accountForTest } from '../../../support/e2b/fixture';

const sdk = vi.hoisted(() => ({ loaded: false }));
vi.mock('e2b', (original) => {
  sdk.loaded = true;
  return original();
});

test('the SDK is loaded only when E2B is first asked something', async () => {
  const { provider } = await accountForTest();
  await provider.traits(provider.resolveOptions({}));
  expect(sdk.loaded).toBe(false);
  await provider.list!({});
  expect(sdk.loaded).toBe(true);
});
