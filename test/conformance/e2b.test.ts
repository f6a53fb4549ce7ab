import { vi } from 'vitest';
import { createE2bProvider } from '../../extension/providers/e2b/provider';
import { bundledSdk } from '../support/e2b/bundled-sdk';
import { E2B_CAPABILITIES } from '../support/e2b/fixture';
import { startE2bServer } from '../support/e2b/server';
import { THOROUGH } from '../support/thorough';
import { describeConformance } from './suite';

vi.mock('e2b', () => bundledSdk());

describeConformance('e2b, against the stand-in', {
  capabilities: E2B_CAPABILITIES,
  isolated: true,
  standIn: true,
  screen: THOROUGH && 'present',
  bothTransports: true,
  async setup(context) {
    const server = await startE2bServer({ jitterMs: 3 });
    const provider = createE2bProvider({ ...context, environment: () => server.environment });
    return { provider, dispose: () => server.close() };
  },
});
