import * as vscode from 'vscode';
import type { Channel } from '../../client/channel';
import type { FromScreenPage, ScreenFrame, ToScreenPage, ViewerInput } from '../../client/screen-view';
import { answers } from '../../client/service-client';
import type { StreamOutput } from '../../client/wire';
import { hasCode, messageOf } from '../../sandbox/errors';
import { inBackground } from '../messages';
import { Owner } from '../owner';
import { loadOwnPage } from '../page-panel';
import type { ServiceConnection } from '../service-connection';
import { startScreen } from './start-screen';

const CONNECTING = 'Connecting…';
/** After these waits for a link that keeps failing, it is left to the user. */
const RETRY_MS = [200, 1000, 3000];
/** A link that has lasted this long was no failure. */
const STEADY_MS = 10_000;

/** Shows one sandbox's screen whenever that runs and the tab can be seen. It never wakes the sandbox by itself. */
export class ScreenTab extends Owner {
  private isReady = false;
  private isLinking = false;
  private channel: Channel<ScreenFrame | StreamOutput, ViewerInput> | undefined;
  /** What is typed while it connects. Under any other notice, the user knows that keys go nowhere. */
  private typedAhead: ViewerInput[] | undefined = [];
  private failures = 0;
  private lastError = '';
  private retry: NodeJS.Timeout | undefined;

  constructor(
    readonly name: string,
    readonly panel: vscode.WebviewPanel,
    private readonly connection: ServiceConnection,
    assets: string,
  ) {
    super();
    const { webview } = panel;
    this.own(webview.onDidReceiveMessage((message: FromScreenPage) => this.receive(message)));
    this.own(connection.onDidChangeState(() => this.update()));
    this.own(panel.onDidChangeViewState(() => this.update()));
    webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [vscode.Uri.file(assets)],
    };
    loadOwnPage(webview, name, assets);
  }

  /** Also after it has given up. */
  reconnect(): void {
    this.failures = 0;
    this.update();
  }

  override dispose(): void {
    this.isReady = false;
    clearTimeout(this.retry);
    this.channel?.end();
    super.dispose();
  }

  private get isShown(): boolean {
    return this.isReady && this.panel.visible;
  }

  private receive(message: FromScreenPage): void {
    if (message.kind === 'ready') {
      // A page that was moved to another window starts empty, and needs a whole picture.
      this.channel?.end();
      this.isReady = true;
      this.reconnect();
    } else if (message.kind === 'button') {
      inBackground(() => startScreen(this.connection, this.name).then(() => this.reconnect()));
    } else if (this.channel) void this.channel.send(message);
    else if (message.kind === 'key' || message.kind === 'text') this.typedAhead?.push(message);
  }

  private update(): void {
    if (!this.isShown) return this.channel?.end();
    if (this.isLinking) return;
    const { name, connection } = this;
    const { state, display } = connection.sandbox(name) ?? {};
    if (state !== 'running' || !display) this.failures = 0;

    if (connection.isGone(name)) this.tell(`There is no sandbox named ${name} any more.`);
    else if (!state) this.tell('The Sandpiper service is not running.', 'Start');
    else if (state === 'paused' || state === 'stopped') this.tell(`${name} is ${state}.`, 'Resume');
    else if (state !== 'running') this.tell(`${name} is ${state}.`);
    else if (!display) this.tell(`The screen of ${name} is off.`, 'Start Screen');
    else if (this.failures > RETRY_MS.length) this.tell(this.lastError, 'Reconnect');
    else if (!this.retry) void this.link();
  }

  private async link(): Promise<void> {
    this.isLinking = true;
    this.tell(CONNECTING);
    const startedAt = Date.now();
    try {
      const client = await this.connection.client();
      const channel = (this.channel = await client.openStream({ kind: 'screen', name: this.name }));
      for (const input of this.typedAhead?.splice(0) ?? []) void channel.send(input);
      if (!this.isShown) channel.end();
      for await (const message of answers<ScreenFrame | StreamOutput>(channel)) {
        // A copy, because a Buffer would arrive as a plain object.
        if (message.kind === 'frame') this.post({ ...message, png: new Uint8Array(message.png) });
      }
    } catch (error) {
      this.lastError = messageOf(error);
      if (Date.now() - startedAt > STEADY_MS) this.failures = 0;
      this.failures = hasCode(error, 'damaged') ? Infinity : this.failures + 1;
    }
    this.channel = undefined;
    this.isLinking = false;
    this.tell(CONNECTING);
    this.retry = setTimeout(
      () => {
        this.retry = undefined;
        this.update();
      },
      RETRY_MS[this.failures - 1] ?? RETRY_MS[0],
    );
  }

  private tell(text: string, button?: string): void {
    this.typedAhead = text === CONNECTING ? (this.typedAhead ?? []) : undefined;
    this.post({ kind: 'notice', text, button });
  }

  private post(message: ToScreenPage): void {
    if (this.isShown) void this.panel.webview.postMessage(message);
  }
}
