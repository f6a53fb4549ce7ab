import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Browser, BrowserContext } from 'playwright-core';
import { launchChromium } from '../../../scripts/chromium.mjs';
import { installVsix, registerExtension, startCodeServer } from '../../../scripts/code-server.mjs';
import { root, runStep } from '../../../scripts/programs.mjs';
import { Sandpiper } from '../cli';
import { writeFiles } from '../folders';
import { NO_WASM_OPTIMIZING, onlyThemes, stopAnimations, stopRecordingTraffic } from './savings';
import { PATIENCE_MS } from './waiting';
import { Window } from './window';

type Files = Record<string, string | Uint8Array>;

export interface VSCodeOptions {
  /** What the project folder holds. With null, no window opens before `openProject`. */
  files?: Files | null;
  settings?: Record<string, unknown>;
  /** For the extension host and the command line. A function is called at the start, after earlier hooks. */
  env?: Record<string, string> | (() => Record<string, string>);
  /** Packages the extension and installs it in a complete VS Code, instead of running it from this checkout. */
  installed?: boolean;
  /** The built-in extensions that it needs, by their folders' names. */
  builtIn?: string[];
  /** Leaves the folder untrusted. */
  restricted?: boolean;
}

const SETTINGS = {
  'editor.accessibilitySupport': 'off',
  'editor.cursorBlinking': 'solid',
  'editor.minimap.enabled': false,
  'extensions.ignoreRecommendations': true,
  'files.autoSave': 'off',
  'git.openRepositoryInParentFolders': 'never',
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
  'terminal.integrated.enableMultiLinePasteWarning': 'never',
  'terminal.integrated.gpuAcceleration': 'off',
  'terminal.integrated.localEchoEnabled': 'off',
  'workbench.colorTheme': 'Dark Modern',
  'workbench.reduceMotion': 'on',
};

/** A code-server with a profile, a project folder and a Sandpiper home of its own, and its windows. */
export class VSCode {
  /** The project's window. */
  window!: Window;
  /** The project, whose name is `project`. */
  folder!: string;
  /** The command line, against the same service as the windows. */
  sandpiper!: Sandpiper;

  private scratch?: string;
  private profile!: string;
  private server?: Awaited<ReturnType<typeof startCodeServer>>;
  private browser?: Browser;
  private context?: BrowserContext;

  constructor(private readonly options: VSCodeOptions) {}

  /** SANDPIPER_HOME. */
  get home() {
    return this.sandpiper.home;
  }

  async start() {
    const { files = {}, settings, env, installed, restricted, builtIn } = this.options;
    this.scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-code-')));
    this.profile = path.join(this.scratch, 'profile');
    this.sandpiper = new Sandpiper(typeof env === 'function' ? env() : env);
    // Compressing costs more than it saves on loopback, most of all for a machine's memory.
    const args = ['--vscode-option', 'disable-websocket-compression'];
    if (!restricted) args.push('--disable-workspace-trust');
    if (installed) {
      const vsix = path.join(this.scratch, 'sandpiper.vsix');
      runStep(process.execPath, [path.join(root, 'scripts/package.mjs'), '--out', vsix], {
        stdio: ['ignore', 'ignore', 2],
      });
      await installVsix(this.profile, vsix);
    } else {
      registerExtension(this.profile, root);
      args.push('--vscode-option', `builtin-extensions-dir=${await onlyThemes(this.scratch, builtIn)}`);
    }

    this.server = await startCodeServer({
      profile: this.profile,
      env: { ...this.sandpiper.env, SANDPIPER_HOME: this.home },
      settings: { ...SETTINGS, ...settings },
      args,
    });
    this.browser = await launchChromium([NO_WASM_OPTIMIZING]);
    this.context = await this.browser.newContext({
      viewport: { width: 1280, height: 800 },
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    this.context.setDefaultTimeout(PATIENCE_MS);
    await this.context.addInitScript(stopAnimations);
    if (files) await this.openProject(files);
  }

  /** Opens a new project folder, in place of any earlier one. */
  async openProject(files: Files) {
    await this.window?.close();
    this.folder = path.join(mkdtempSync(path.join(this.scratch!, 'work-')), 'project');
    mkdirSync(this.folder);
    writeFiles(this.folder, files);
    this.window = await this.openWindow();
  }

  /** Another window of the same editor: on the project, on another folder, or empty. */
  async openWindow(folder: string | null = this.folder) {
    const page = await this.context!.newPage();
    await stopRecordingTraffic(page);
    const window = new Window(page);
    await window.open(`${this.server!.url}?${new URLSearchParams(folder ? { folder } : { ew: 'true' })}`);
    return window;
  }

  /** Adds user settings. A window reads them when it opens or reloads. */
  configure(settings: Record<string, unknown>) {
    const earlier = JSON.parse(readFileSync(path.join(this.profile, 'User/settings.json'), 'utf8'));
    writeFiles(this.profile, { 'User/settings.json': JSON.stringify({ ...earlier, ...settings }, null, 2) });
  }

  /** Keeps a screenshot of each window, and the editor's and the service's logs. */
  async saveEvidence(name: string) {
    const folder = path.join(root, 'test-results', name.replace(/[^\w.]+/g, '-').slice(0, 120));
    rmSync(folder, { recursive: true, force: true });
    writeFiles(folder, { 'code-server.log': this.server?.log() ?? '' });
    for (const log of [path.join(this.profile, 'logs'), path.join(this.home, 'service.log')]) {
      if (existsSync(log)) cpSync(log, path.join(folder, path.basename(log)), { recursive: true });
    }
    writeFiles(folder, { 'diagnostics.log': (await this.sandpiper.run(['diagnostics'])).stdout });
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
    await this.sandpiper.dispose();
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
