import * as vscode from 'vscode';
import { count, isSameName } from '../../sandbox/text';
import type { Commands } from '../commands/command';
import { pickSandbox } from '../commands/pick';
import { flash, notify } from '../messages';
import { Owner } from '../owner';
import { plain } from '../plain-text';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { ScreenTab } from './screen-tab';
import { startScreen } from './start-screen';

const VIEW_TYPE = 'sandpiper.screen';
const TITLE = 'Screen: ';
/** A page that has to load again would miss the first keys after a switch of tabs. */
const KEEP_PAGE = { retainContextWhenHidden: true };

/** This window's screen tabs, and their commands. Only these commands ever touch the user's clipboard. */
export class ScreenTabs extends Owner {
  private readonly tabs = new Set<ScreenTab>();

  readonly commands: Commands = {
    showScreen: async (argument) => this.show(await this.pick(argument, 'show the screen of', false)),
    pasteToScreen: async (argument) => this.paste(await this.pick(argument, 'send your clipboard to')),
    copyFromScreen: async (argument) => this.copy(await this.pick(argument, 'take the clipboard of')),
    stopScreen: async (argument) => {
      const name = await this.pick(argument, 'stop the screen of');
      await this.connection.run(`Stopping the screen of ${name}`, (call, task) =>
        call.stopScreen(name, task),
      );
    },
  };

  constructor(
    private readonly connection: ServiceConnection,
    private readonly assets: string,
  ) {
    super();
    // VS Code keeps a tab's title across a reload, and that names the sandbox.
    const deserializeWebviewPanel = (panel: vscode.WebviewPanel) =>
      Promise.resolve(this.add(panel.title.slice(TITLE.length), panel));
    this.own(vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel }));
  }

  override dispose(): void {
    for (const tab of this.tabs) tab.dispose();
    super.dispose();
  }

  private async pick(argument: unknown, purpose: string, needsScreen = true): Promise<string> {
    const active = needsScreen ? [...this.tabs].find(({ panel }) => panel.active) : undefined;
    // A tab's own buttons pass its URI.
    const named = argument instanceof vscode.Uri ? undefined : argument;
    const { name } = await pickSandbox(this.connection, named ?? active?.name, {
      purpose,
      suits: (sandbox) => isUsable(sandbox) && (!needsScreen || sandbox.display !== undefined),
      objection: () => (needsScreen ? 'Run Show Screen first.' : undefined),
    });
    return name;
  }

  private async show(name: string): Promise<void> {
    await startScreen(this.connection, name);
    const open = [...this.tabs].find((tab) => isSameName(tab.name, name));
    open?.panel.reveal();
    open?.reconnect();
    if (!open)
      this.add(
        name,
        vscode.window.createWebviewPanel(VIEW_TYPE, plain(TITLE + name), vscode.ViewColumn.Active, KEEP_PAGE),
      );
  }

  private add(name: string, panel: vscode.WebviewPanel): void {
    const tab = new ScreenTab(name, panel, this.connection, this.assets);
    this.tabs.add(tab);
    panel.onDidDispose(() => {
      this.tabs.delete(tab);
      tab.dispose();
    });
  }

  private async paste(name: string): Promise<void> {
    const text = await vscode.env.clipboard.readText();
    if (!text) return notify('info', 'Your clipboard holds no text.');
    const { call } = await this.connection.client();
    const { error } = await call.act(name, [{ action: 'clipboard', text }], {});
    if (error) notify('error', error);
    else
      flash(`Sent ${count([...text].length, 'character')} to the clipboard of ${name}. Paste there as usual`);
  }

  private async copy(name: string): Promise<void> {
    const text = await (await this.connection.client()).call.screenClipboard(name);
    if (!text)
      return notify('info', `The clipboard of ${name} holds no text. Copy something on its screen first.`);
    await vscode.env.clipboard.writeText(text);
    flash(`Copied ${count([...text].length, 'character')} from ${name}`);
  }
}
