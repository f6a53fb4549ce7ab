// What each test stage needs. A need installs what it can, and throws `Lacking` for the rest.
import { isBuildPlatform } from '../guest/build.mjs';
import { findChromium, requireChromium } from './chromium.mjs';
import { downloadCodingAgent } from './coding-agent.mjs';
import { installCodeServer } from './code-server.mjs';
import { canHaveDesktop } from './desktop-code.mjs';
import { buildImage } from './guest-image.mjs';
import { Lacking } from './lacking.mjs';
import { findProgram } from './programs.mjs';
import { buildBundles } from './set-up.mjs';
import {
  EDITOR_PACKAGES,
  hasApt,
  installSystemPackages,
  mayOffer,
  TEST_PACKAGES,
} from './system-packages.mjs';

const PURPOSE = 'to run the tests';
/** Debian has it, and Ubuntu does not. */
const BROWSER_PACKAGE = 'chromium-headless-shell';
/** What shows that a Linux without apt has its equivalents of `TEST_PACKAGES`. */
const PROGRAMS = ['bwrap', 'busybox', 'g++', 'lsof', 'make', 'nano', 'podman', 'runc', 'ssh', 'zsh'];

export function needsOn(platform) {
  function linuxTools() {
    if (platform !== 'linux') throw new Lacking('Only Linux has bubblewrap, /proc and the other tools.');
    if (hasApt()) return installSystemPackages(TEST_PACKAGES, PURPOSE);
    const missing = PROGRAMS.filter((name) => !findProgram(name));
    if (missing.length === 0) return;
    throw new Lacking(
      `There is no ${missing.join(', ')}. Install your system's equivalents of: ${TEST_PACKAGES.join(', ')}.`,
    );
  }

  function debian() {
    if (platform !== 'linux' || !isBuildPlatform())
      throw new Lacking("The guest image's recipe runs only on Debian 12 for x86-64.");
  }

  function chromium() {
    if (!findChromium() && hasApt() && mayOffer(BROWSER_PACKAGE))
      installSystemPackages([BROWSER_PACKAGE], PURPOSE);
    requireChromium();
  }

  /** Installed here, so that the download counts against no test's time limit. */
  async function codeServer() {
    if (platform === 'win32') {
      throw new Lacking(
        'code-server does not run on Windows. "suite" can use VS Code instead: put "code" on the PATH, or set ' +
          'SANDPIPER_DOWNLOAD_VSCODE=1.',
      );
    }
    if (!findChromium()) return;
    if (hasApt()) installSystemPackages(EDITOR_PACKAGES, PURPOSE);
    await installCodeServer();
  }

  return {
    suite: [buildBundles, ...(canHaveDesktop() ? [] : [chromium, codeServer])],
    vitest: [linuxTools, chromium, downloadCodingAgent, buildBundles, buildImage],
    portable: [buildBundles, buildImage],
    build: [debian, linuxTools, buildBundles, buildImage],
    browser: [linuxTools, chromium, codeServer, buildBundles, buildImage],
  };
}
