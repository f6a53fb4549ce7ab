import type { Page } from 'playwright-core';
import { retry, type Text, waitForText } from './waiting';

/** The active terminal of the panel. VS Code leaves its xterm.js object on the wrapper, which is read here. */
export class Terminal {
  readonly wrapper;

  constructor(private readonly page: Page) {
    this.wrapper = page.locator('.terminal-wrapper.active:visible');
  }

  /** The scrollback and the screen, with wrapped lines joined. In a full-screen program, only its screen. */
  text() {
    return this.wrapper.evaluate(({ xterm }) => {
      const buffer = xterm.buffer.active;
      let text = '';
      for (let row = 0; row < buffer.length; row++) {
        const continues = buffer.getLine(row + 1)?.isWrapped;
        const line = buffer.getLine(row).translateToString(true);
        text += continues ? line : `${line.trimEnd()}\n`;
      }
      return text.trimEnd();
    });
  }

  size() {
    return this.wrapper.evaluate(({ xterm }) => ({ rows: xterm.rows, columns: xterm.cols }));
  }

  /** Returns the match. The echo of a command counts, so wait for something that only its output holds. */
  waitFor(text: Text) {
    return waitForText(() => this.text(), text);
  }

  waitForPrompt() {
    return this.waitFor(/[$#]$/);
  }

  async type(text: string) {
    await this.focus();
    await this.page.keyboard.type(text);
  }

  /** A key such as "Enter" or "Control+C". */
  async press(key: string) {
    await this.focus();
    await this.page.keyboard.press(key);
  }

  /** Types a line and presses Enter. */
  async run(line: string) {
    await this.focus();
    // xterm.js ignores inserted text while it thinks that a key is down, as after an F1 that left it for the palette.
    await this.page.keyboard.press('Shift');
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press('Enter');
  }

  /** Through the clipboard, as a user's paste goes. */
  async paste(text: string) {
    await this.focus();
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await this.page.keyboard.press(process.platform === 'darwin' ? 'Meta+V' : 'Control+Shift+V');
  }

  /** Follows the link at the last place where this text is on screen. */
  async followLink(text: string) {
    const row = this.wrapper.locator('.xterm-rows > div', { hasText: text }).last();
    // Links are looked for when the pointer arrives on a line.
    await retry(async (limit) => {
      const box = (await row.boundingBox())!;
      const column = (await row.textContent())!.indexOf(text) + text.length / 2;
      const x = box.x + (box.width * column) / (await this.size()).columns;
      await this.page.mouse.move(x, box.y - box.height);
      await this.page.mouse.move(x, box.y + box.height / 2);
      await this.page.locator('.monaco-hover', { hasText: /click/i }).waitFor(limit);
    });
    await this.page.keyboard.down('ControlOrMeta');
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.page.keyboard.up('ControlOrMeta');
  }

  private async focus() {
    await this.page.bringToFront();
    await this.wrapper.locator('textarea.xterm-helper-textarea').focus();
  }
}
