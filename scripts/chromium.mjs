import { existsSync } from 'node:fs';
import { Lacking } from './lacking.mjs';
import { findProgram } from './programs.mjs';

const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

export function findChromium() {
  return (
    process.env.CHROMIUM ??
    // It spends nothing on a browser's own windows and menus.
    (process.env.HEADED ? undefined : findProgram('chromium-headless-shell')) ??
    findProgram('chromium', 'chromium-browser', 'google-chrome') ??
    (existsSync(MAC_CHROME) ? MAC_CHROME : undefined)
  );
}

export function requireChromium() {
  const executable = findChromium();
  if (executable) return executable;
  throw new Lacking('There is no Chromium or Chrome. Put one on the PATH, or set CHROMIUM to its path.');
}

/** Starts a browser that resolves no host but loopback. `HEADED=1` shows its windows. */
export async function launchChromium(flags = []) {
  const executablePath = requireChromium();
  // Set-up looks for a browser before any package is installed.
  const { chromium } = await import('playwright-core');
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
