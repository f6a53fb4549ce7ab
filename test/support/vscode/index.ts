// Real VS Code in Chromium, for the tests in test/editor/browser/.
import path from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, onTestFinished } from 'vitest';
import { VSCode, type VSCodeOptions } from './vscode';

export type { VSCode, VSCodeOptions };
export type { Window } from './window';

/**
 * One editor for all the tests of this file or `describe`, which `prepare` makes ready for them.
 * A failure leaves its evidence in test-results/.
 */
export function useVSCode(options: VSCodeOptions = {}, prepare?: (code: VSCode) => Promise<unknown>) {
  const code = new VSCode(options);
  beforeAll(async () => {
    try {
      await code.start();
      await prepare?.(code);
    } catch (error) {
      await code.saveEvidence(`before ${path.basename(expect.getState().testPath ?? '')}`);
      throw error;
    }
  });
  beforeEach(() => onTestFailed(({ task }) => code.saveEvidence(task.fullTestName)));
  afterAll(() => code.stop());
  return code;
}

/** An editor for the current test alone. */
export async function openVSCode(options: VSCodeOptions = {}) {
  const code = new VSCode(options);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') await code.saveEvidence(task.fullTestName);
    await code.stop();
  });
  await code.start();
  return code;
}
