import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Browser, BrowserContext } from 'playwright-core';
import { launchChromium } from '../../../scripts/chromium.mjs';
import { installVsix, registerExtension, startCodeServer } from '../../../scripts/code-server.mjs';
import { root } from '../../../scripts/programs.mjs';
import { writeFiles } from '../folders';
import { PATIENCE_MS } from './waiting';
import { resultPath, type Theme, THEMES, Window } from './window';

export interface VSCodeOptions {
  /** What the project folder holds. */
  files?: Record<string, string | Uint8Array>;
  /** Opens the first window without a folder. */
  empty?: boolean;
  settings?: Record<string, unknown>;
  /** For the extension host and `cli`. A function is called at the start, after earlier hooks. */
  env?: Record<string, string> | (() => Record<string, string>);
  /** An extension's folder or .vsix. By default, this checkout. */
  extension?: string;
  /** Leaves the folder untrusted. */
  restricted?: boolean;
  theme?: Theme;
}

const SETTINGS = {
  'editor.accessibilitySupport': 'off',
  'editor.cursorBlinking': 'solid',
  'extensions.ignoreRecommendations': true,
  'files.autoSave': 'off',
  'git.openRepositoryInParentFolders': 'never',
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
  'terminal.integrated.enableMultiLinePasteWarning': 'never',
  'terminal.integrated.gpuAcceleration': 'off',
  'terminal.integrated.localEchoEnabled': 'off',
  'workbench.reduceMotion': 'on',
};

/** A code-server with a profile, a project folder and a Sandpiper home of its own, and its windows. */
export class VSCode {
  /** The first window. */
  window!: Window;
  /** The project, whose name is `project`. */
  folder!: string;
  /** SANDPIPER_HOME. */
  home!: string;

  private scratch?: string;
  private profile!: string;
  private env!: Record<string, string>;
  private server?: Awaited<ReturnType<typeof startCodeServer>>;
  private browser?: Browser;
  private context?: BrowserContext;

  constructor(private readonly options: VSCodeOptions) {}

  async start() {
    const { files = {}, settings, env, extension = root, restricted, empty, theme = 'dark' } = this.options;
    this.scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-code-')));
    this.folder = path.join(this.scratch, 'project');
    this.home = path.join(this.scratch, 'home');
    this.profile = path.join(this.scratch, 'profile');
    this.env = { SANDPIPER_HOME: this.home, ...(typeof env === 'function' ? env() : env) };
    mkdirSync(this.folder);
    writeFiles(this.folder, files);
    if (extension.endsWith('.vsix')) await installVsix(this.profile, extension);
    else registerExtension(this.profile, extension);

    this.server = await startCodeServer({
      profile: this.profile,
      env: this.env,
      settings: { ...SETTINGS, 'workbench.colorTheme': THEMES[theme], ...settings },
      args: restricted ? [] : ['--disable-workspace-trust'],
    });
    this.browser = await launchChromium();
    this.context = await this.browser.newContext({
      viewport: { width: 1280, height: 800 },
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    this.context.setDefaultTimeout(PATIENCE_MS);
    this.window = await this.openWindow(empty ? null : this.folder);
  }

  /** Another window of the same editor: on the project, on another folder, or empty. */
  async openWindow(folder: string | null = this.folder) {
    const window = new Window(await this.context!.newPage());
    await window.open(`${this.server!.url}?${new URLSearchParams(folder ? { folder } : { ew: 'true' })}`);
    return window;
  }

  /** Adds user settings. A window reads them when it opens or reloads. */
  configure(settings: Record<string, unknown>) {
    const earlier = JSON.parse(readFileSync(path.join(this.profile, 'User/settings.json'), 'utf8'));
    writeFiles(this.profile, { 'User/settings.json': JSON.stringify({ ...earlier, ...settings }, null, 2) });
  }

  /** Runs the command line in the project folder, against the same service as the windows. */
  cli(...args: string[]) {
    const options = { cwd: this.folder, env: { ...process.env, ...this.env }, maxBuffer: Infinity };
    return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      const child = execFile(
        process.execPath,
        [path.join(root, 'dist/cli.js'), ...args],
        options,
        (_error, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin!.end();
    });
  }

  /** Keeps a screenshot of each window, and the editor's and the service's logs. */
  async saveEvidence(name: string) {
    const folder = resultPath(name);
    rmSync(folder, { recursive: true, force: true });
    writeFiles(folder, { 'code-server.log': this.server?.log() ?? '' });
    for (const log of [path.join(this.profile, 'logs'), path.join(this.home, 'service.log')]) {
      if (existsSync(log)) cpSync(log, path.join(folder, path.basename(log)), { recursive: true });
    }
    if (existsSync(this.home))
      writeFiles(folder, { 'sandbox.log': (await this.cli('log', 'project')).stdout });
    // A hung page must not hide the test's own failure.
    await Promise.allSettled(
      (this.context?.pages() ?? []).map((page, index) =>
        page.screenshot({ path: path.join(folder, `window-${index + 1}.png`), timeout: 20_000 }),
      ),
    );
  }

  async stop() {
    await this.browser?.close();
    // The editor goes first, because an extension host would start the service again.
    await this.server?.stop();
    if (!this.scratch) return;
    if (existsSync(this.home)) {
      const { code, stderr } = await this.cli('service', 'stop');
      if (code !== 0) throw new Error(`The service of ${this.home} did not stop: ${stderr}`);
    }
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
