import type { ServiceContext } from '../../contract/feature';
import { IdleMonitor } from './idle-monitor';

export function idleFeature(service: Pick<ServiceContext, 'perSandbox' | 'warn'>): void {
  service.perSandbox((sandbox) => ({ attach: (session) => new IdleMonitor(sandbox, session, service.warn) }));
}
