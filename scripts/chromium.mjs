import { existsSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { findProgram } from './programs.mjs';

const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

/** Starts a browser that resolves no host but loopback. `HEADED=1` shows its windows. */
export function launchChromium(flags = []) {
  const executablePath =
    process.env.CHROMIUM ??
    // It spends nothing on a browser's own windows and menus.
    (process.env.HEADED ? undefined : findProgram('chromium-headless-shell')) ??
    findProgram('chromium', 'chromium-browser', 'google-chrome') ??
    (existsSync(MAC_CHROME) ? MAC_CHROME : undefined);
  if (!executablePath) {
    throw new Error(
      'The editor tests need Chromium or Chrome. Put it on the PATH, or set CHROMIUM to its path.',
    );
  }
  return chromium.launch({
    executablePath,
    headless: !process.env.HEADED,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost',
      ...flags,
    ],
  });
}
