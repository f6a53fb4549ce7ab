// Runs against the real service, and is billed for one sandbox while it does. The suite deletes what it creates.
import { createDaytonaProvider } from '../../extension/providers/daytona/provider';
import { describeConformance } from '../conformance/suite';
import { DAYTONA } from '../support/daytona/fixture';

describeConformance('daytona, live', {
  ...DAYTONA,
  setup: (context) => ({
    provider: createDaytonaProvider({ ...context, environment: () => process.env }),
    options: { snapshot: process.env.DAYTONA_SNAPSHOT ?? '' },
  }),
});
