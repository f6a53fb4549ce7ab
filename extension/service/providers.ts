import { createContainerProvider } from '../providers/container/provider';
import { createDaytonaProvider } from '../providers/daytona/provider';
import { createE2bProvider } from '../providers/e2b/provider';
import { createLocalProvider } from '../providers/local/provider';
import { createSshProvider } from '../providers/ssh/provider';
import { createV86Provider } from '../providers/v86/provider';
import type { ProviderFactories } from './service';

/** The one list of providers. The first is the default. */
export const PROVIDERS: ProviderFactories = {
  v86: createV86Provider,
  local: createLocalProvider,
  e2b: createE2bProvider,
  container: createContainerProvider,
  ssh: createSshProvider,
  daytona: createDaytonaProvider,
};
