import { hasCode } from '../../sandbox/errors';
import type { ServiceClient } from '../service-client';

/** An older service would boot an ordinary sandbox and run the command, with no report to show for it. */
export async function requireReports(call: ServiceClient['call']): Promise<void> {
  await call.report('', { asKnown: true }).catch((error: unknown) => {
    if (!hasCode(error, 'not-found')) throw error;
  });
}
