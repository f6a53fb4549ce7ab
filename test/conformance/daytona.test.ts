import { createDaytonaProvider } from '../../extension/providers/daytona/provider';
import { DAYTONA } from '../support/daytona/fixture';
import { startDaytonaServer } from '../support/daytona/server';
import { THOROUGH } from '../support/thorough';
import { describeConformance } from './suite';

describeConformance('daytona, against the stand-in', {
  ...DAYTONA,
  standIn: true,
  screen: THOROUGH && 'present',
  async setup(context) {
    const { environment, close } = await startDaytonaServer();
    return {
      provider: createDaytonaProvider({ ...context, environment: () => environment }),
      dispose: close,
    };
  },
});
