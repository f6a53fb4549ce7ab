// Runs against the real service, and costs a few minutes of one sandbox. The suite deletes what it creates.
import { createE2bProvider } from '../../extension/providers/e2b/provider';
import { describeConformance } from '../conformance/suite';
import { E2B_CAPABILITIES } from '../support/e2b/fixture';

describeConformance('e2b, live', {
  capabilities: E2B_CAPABILITIES,
  isolated: true,
  // The same tests as against the stand-in. Those left out need `dial` and `listen`, or a sandbox on this computer.
  standIn: true,
  setup: (context) => ({
    provider: createE2bProvider({ ...context, environment: () => process.env }),
    options: { template: process.env.E2B_TEMPLATE ?? 'base' },
  }),
});
