// Real VS Code in Chromium, for the tests in test/editor/browser/.
import { afterAll, beforeAll, beforeEach, onTestFinished, onTestFailed } from 'vitest';
import { VSCode, type VSCodeOptions } from './vscode';

export type { VSCode, VSCodeOptions };
export type { Window } from './window';

/** One editor for all the tests of this file or `describe`. A failing test leaves its evidence in test-results/. */
export function useVSCode(options: VSCodeOptions = {}) {
  const code = new VSCode(options);
  beforeAll(() => code.start());
  beforeEach(() => onTestFailed(({ task }) => code.saveEvidence(task.name)));
  afterAll(() => code.stop());
  return code;
}

/** An editor for the current test alone. */
export async function openVSCode(options: VSCodeOptions = {}) {
  const code = new VSCode(options);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') await code.saveEvidence(task.name);
    await code.stop();
  });
  await code.start();
  return code;
}
