import { shellWorkspace } from '../support/shell-sandbox';
import { describeSyncScenarios } from '../support/sync-scenarios';
import { diskWorkspace } from '../support/sync-scenarios/rig';
import { THOROUGH } from '../support/thorough';

describeSyncScenarios('a folder on this disk', diskWorkspace);
if (THOROUGH) describeSyncScenarios('base64', () => shellWorkspace({ tools: 'host' }));
describeSyncScenarios('base64 with BusyBox alone', () => shellWorkspace({ tools: 'busybox' }));
