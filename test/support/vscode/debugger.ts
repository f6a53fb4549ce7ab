import { writeFiles } from '../folders';
import type { Window } from './window';
import { exactly, retry, type Text, waitForText } from './waiting';

/** VS Code's debugging, driven as a user would. */
export class Debugger {
  private readonly page;

  constructor(private readonly window: Window) {
    this.page = window.page;
  }

  /** In the active editor. */
  async toggleBreakpoint(text: Text) {
    await this.page.locator('.editor-group-container.active .view-line', { hasText: text }).first().click();
    await this.page.keyboard.press('F9');
  }

  /** Writes a launch.json with this configuration, and starts it. */
  async launch(folder: string, name: string, properties: object) {
    const configurations = [{ type: 'sandpiper', request: 'launch', name, ...properties }];
    writeFiles(folder, { '.vscode/launch.json': JSON.stringify({ configurations }) });
    const { quickInput } = this.window;
    // The list is made when it opens, which may be before VS Code has read the file.
    await retry(async (limit) => {
      await this.window.runCommand('Debug: Select and Start Debugging');
      await quickInput.row(name).waitFor(limit);
    });
    await quickInput.pick(name);
  }

  /** Waits until the line with this text is marked as the current one. Returns its file's URI. */
  async stoppedAt(text: Text) {
    const editor = this.page.locator('.editor-group-container.active .monaco-editor[data-uri]');
    const markedLine = () =>
      editor.evaluate((root) => {
        const top = root.querySelector('.debug-top-stack-frame-line')?.parentElement.offsetTop;
        const line = [...root.querySelectorAll('.view-line')].find(({ offsetTop }) => offsetTop === top);
        // A marker within the line has characters of its own.
        return line?.textContent.replace(/[^!-~]+/g, ' ') ?? '';
      });
    await waitForText(markedLine, text);
    return this.window.editor.uri();
  }

  /** Of the innermost scope, which VS Code does not always expand. */
  variable(name: string, value: string) {
    const rows = this.page.locator('.debug-variables .monaco-list-row');
    const scope = rows.and(this.page.locator('[data-index="0"][aria-expanded="false"]'));
    return retry(async (limit) => {
      if (await scope.isVisible()) await scope.click(limit);
      await rows
        .filter({ has: this.page.locator('.name', { hasText: new RegExp(`^${name}\\b`) }) })
        .filter({ has: this.page.locator('.value', { hasText: exactly(value) }) })
        .first()
        .waitFor(limit);
    });
  }

  /** A button of the toolbar, by the start of its name. */
  press(name: string) {
    return this.page.locator(`.debug-toolbar .action-label[aria-label^="${name}"]:not(.disabled)`).click();
  }

  /** Ends the session, if there is one. */
  async stop() {
    if (await this.page.locator('.debug-toolbar').isVisible()) await this.page.keyboard.press('Shift+F5');
    await this.ended();
  }

  ended() {
    return this.page.locator('.debug-toolbar').waitFor({ state: 'hidden' });
  }

  async waitInConsole(text: Text) {
    await this.window.runCommand('Debug Console: Focus on Debug Console View');
    return waitForText(() => this.page.locator('.repl .monaco-list-rows').innerText(), text);
  }
}
