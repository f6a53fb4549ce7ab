// Runs the suite of .vscode-test.mjs. Arguments, such as --grep, go to vscode-test.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { format } from 'node:util';
import { launchChromium } from './chromium.mjs';
import { startCodeServer } from './code-server.mjs';
import { canHaveDesktop } from './desktop-code.mjs';
import { main, root, runStep } from './programs.mjs';

const VSCODE_TEST = path.join(root, 'node_modules/@vscode/test-cli/out/bin.mjs');
const LOG = path.join(root, 'test-results/suite.log');
/** Catches a window that never reports. Each test has a limit of its own. */
const SUITE_LIMIT_MS = 20 * 60_000;

await main(async (args) => {
  const listing = execFileSync(process.execPath, [VSCODE_TEST, '--list-configuration', ...args], {
    cwd: root,
  });
  const [suite] = JSON.parse(listing);
  try {
    process.exitCode = canHaveDesktop() ? runOnDesktop(args) : await runInCodeServer(suite);
  } finally {
    const env = { ...process.env, ...suite.config.env };
    runStep(process.execPath, ['dist/cli.js', 'service', 'stop'], { env });
  }
});

function runOnDesktop(args) {
  return spawnSync(process.execPath, [VSCODE_TEST, ...args], { cwd: root, stdio: 'inherit' }).status ?? 1;
}

/** The same runner, tests and options, in the same extension host. */
async function runInCodeServer({ config, env, extensionDevelopmentPath, extensionTestsPath }) {
  const profile = mkdtempSync(path.join(tmpdir(), 'sandpiper-suite-'));
  mkdirSync(path.dirname(LOG), { recursive: true });
  rmSync(LOG, { force: true });
  let server, browser;
  try {
    // Without the driver, the window opens and runs nothing.
    const args = ['--vscode-option', 'enable-smoke-test-driver', '--disable-workspace-trust'];
    server = await startCodeServer({ profile, env, args });
    browser = await launchChromium();
    const page = await browser.newPage();
    await page.exposeFunction('codeAutomationLog', (_level, words) => {
      const message = format(...words);
      appendFileSync(LOG, `${message}\n`);
      // Mocha indents its report. The rest is mostly the workbench talking to itself.
      if (/^\s/.test(message)) console.log(message);
    });
    await page.addInitScript('globalThis.codeAutomationExit = (code) => (globalThis.suiteResult = { code })');

    const remote = (file) => `vscode-remote://${new URL(server.url).host}${file}`;
    const payload = JSON.stringify([
      ['extensionDevelopmentPath', remote(extensionDevelopmentPath[0])],
      ['extensionTestsPath', remote(extensionTestsPath)],
    ]);
    await page.goto(`${server.url}?${new URLSearchParams({ folder: config.workspaceFolder, payload })}`, {
      timeout: SUITE_LIMIT_MS,
    });
    const result = await page.waitForFunction(() => globalThis.suiteResult, undefined, {
      polling: 250,
      timeout: SUITE_LIMIT_MS,
    });
    const { code } = await result.jsonValue();
    if (code !== 0) console.error(`The window's whole console is in ${LOG}.`);
    return code;
  } finally {
    await browser?.close();
    await server?.stop();
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}
