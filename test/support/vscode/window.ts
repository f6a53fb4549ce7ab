import type { Page } from 'playwright-core';
import { Editor } from './editor';
import { Dialog, Notifications, QuickInput } from './prompts';
import { Terminal } from './terminal';
import { Tree } from './tree';
import { retry, type Text } from './waiting';

/** One VS Code window, driven as a user would. `page` is there for whatever has no helper. */
export class Window {
  readonly quickInput;
  readonly dialog;
  readonly notifications;
  readonly terminal;
  readonly editor;
  /** The extension's tree, once `showView` has revealed it. */
  readonly tree;
  readonly changes;
  readonly history;
  readonly explorer;
  readonly sourceControl;

  constructor(readonly page: Page) {
    this.quickInput = new QuickInput(page);
    this.dialog = new Dialog(page);
    this.notifications = new Notifications(page);
    this.terminal = new Terminal(page);
    this.editor = new Editor(page);
    const ownTree = (name: string) =>
      new Tree(page.locator(`.sidebar .customview-tree [role=tree][aria-label="${name}"]`));
    this.tree = ownTree('Sandboxes');
    this.changes = ownTree('Sandbox Changes');
    this.history = ownTree('Sync History');
    this.explorer = new Tree(page.locator('.sidebar .explorer-folders-view'));
    this.sourceControl = new Tree(page.locator('.sidebar .scm-view:not(.scm-history-view)'));
    // The browser asks before leaving a page that has work under way.
    page.on('dialog', (dialog) => dialog.accept());
  }

  async open(url: string) {
    await this.page.goto(url);
    await this.ready();
  }

  /** Runs a command by its full title in the palette, such as "Sandpiper: Boot Sandbox". */
  async runCommand(title: string) {
    const { input } = this.quickInput;
    // The palette lists what is enabled when it opens, so a command that comes later needs it opened again.
    await retry(async (limit) => {
      await this.page.bringToFront();
      // A webview would keep the key to itself.
      await this.page.evaluate(() => document.querySelector<HTMLElement>('iframe:focus')?.blur());
      // An open palette would keep its text and its list.
      if (await input.isVisible()) await this.page.keyboard.press('Escape');
      await this.page.keyboard.press('F1');
      await this.page.waitForFunction(
        () => document.querySelector<HTMLInputElement>('.quick-input-box input:focus')?.value === '>',
        undefined,
        limit,
      );
      await input.fill(`>${title}`, limit);
      await this.quickInput.row(title).waitFor(limit);
    });
    await this.quickInput.pick(title);
  }

  /** Shows a side bar by the start of its name in the activity bar: "Explorer", "Source Control", "Sandpiper". */
  async showView(name: string) {
    const tab = this.page.locator(`.activitybar [role=tab]:has([aria-label^="${name}"])`);
    // A click on the open one would close it.
    if ((await tab.getAttribute('aria-expanded')) !== 'true') await tab.click();
  }

  /** Opens a file through the Explorer, by the names that lead to it. */
  async openFile(...names: string[]) {
    await this.showView('Explorer');
    const file = names.at(-1)!;
    // A file that sync adds or replaces can move the row away between the aim and the click.
    await retry(async (limit) => {
      for (const folder of names.slice(0, -1)) await this.explorer.expand(folder, limit);
      await this.explorer.click(file, limit);
      await this.editor.activeTab(file).waitFor(limit);
    });
  }

  statusBarItem(text: Text) {
    return this.page.locator('.statusbar-item', { hasText: text });
  }

  reload() {
    return this.reloadedBy(() => this.runCommand('Developer: Reload Window'));
  }

  /** Does something that reloads the window, and waits until it is back. */
  async reloadedBy(action: () => Promise<unknown>) {
    await Promise.all([this.page.waitForEvent('load'), action()]);
    await this.ready();
  }

  close() {
    return this.page.close();
  }

  private async ready() {
    await this.page.waitForFunction(
      (marks) => marks.every((mark) => performance.getEntriesByName(mark).length > 0),
      ['code/didStartWorkbench', 'code/didLoadExtensions'],
      { polling: 100 },
    );
  }
}
