// Work that VS Code and its driver would do beside a test, which costs more than the test itself.
import { cpSync } from 'node:fs';
import path from 'node:path';
import type { Page } from 'playwright-core';
import { installCodeServer } from '../../../scripts/code-server.mjs';

/** A flag for Chromium. A test's machine in a tab ends long before its optimized code has paid for itself. */
export const NO_WASM_OPTIMIZING = '--js-flags=--no-wasm-tier-up --no-wasm-dynamic-tiering';

/** A folder of built-in extensions: the themes, and these. The other ninety add seconds to each load of a window. */
export async function onlyThemes(scratch: string, others: string[] = []) {
  const [, entry] = await installCodeServer();
  const folder = path.join(scratch, 'built-in');
  const all = path.join(entry, '../../../lib/vscode/extensions');
  for (const name of ['theme-defaults', ...others])
    cpSync(path.join(all, name), path.join(folder, name), { recursive: true });
  return folder;
}

/** Runs in the page. Without a GPU, one progress bar keeps half a core busy. */
export function stopAnimations() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('*, ::before, ::after { animation: none !important; }');
  document.adoptedStyleSheets.push(sheet);
}

/**
 * Playwright has Chromium send it a copy of every WebSocket message, a machine's memory included.
 * It has no public switch for that.
 */
export function stopRecordingTraffic(page: Page) {
  return page['_connection'].toImpl(page).delegate._mainFrameSession._client.send('Network.disable');
}
