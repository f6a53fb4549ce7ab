import { shellWorkspace } from '../support/shell-sandbox';
import { describeSyncScenarios } from '../support/sync-scenarios';
import { diskWorkspace } from '../support/sync-scenarios/rig';

describeSyncScenarios('a folder on this disk', diskWorkspace);
describeSyncScenarios('base64', () => shellWorkspace({ tools: 'host' }));
describeSyncScenarios('base64 with BusyBox alone', () => shellWorkspace({ tools: 'busybox' }));
