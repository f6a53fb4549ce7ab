import { onTestFinished, vi } from 'vitest';
import { createShellFiles } from '../../extension/files/shell/shell-files';
import { bundledSdk } from '../support/e2b/bundled-sdk';
import { sandboxForTest } from '../support/e2b/fixture';
import { describeSyncScenarios } from '../support/sync-scenarios';

vi.mock('e2b', () => bundledSdk());

function workspaceOver(filesOf) {
  return async () => {
    const { sandbox, machine } = await sandboxForTest();
    const run = (script: string) => machine.namespace.shell(`cd workspace 2>/dev/null; set -e\n${script}`);
    return { files: filesOf(sandbox), run };
  };
}

describeSyncScenarios(
  "E2B's file API",
  workspaceOver((sandbox) => sandbox.files),
);
describeSyncScenarios(
  'base64 through E2B',
  workspaceOver((sandbox) => {
    const files = createShellFiles(sandbox);
    onTestFinished(() => files.close());
    return files;
  }),
);
