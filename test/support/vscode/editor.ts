import type { Locator, Page } from 'playwright-core';
import { escape, type Text, waitForText } from './waiting';

/** The editor area. Text is read from, and typed into, the active editor. */
export class Editor {
  private readonly active;

  constructor(private readonly page: Page) {
    // The last is the right-hand side of a diff.
    this.active = page.locator('.editor-group-container.active .monaco-editor[data-uri]').last();
  }

  tab(title: Text) {
    // The spoken name goes on after a comma, with words such as "preview".
    const name = typeof title === 'string' ? new RegExp(`^${escape(title)}(,|$)`) : title;
    return this.page.locator('.tabs-container').getByRole('tab', { name });
  }

  activeTab(title: Text) {
    return this.tab(title).and(this.page.locator('.editor-group-container.active .tab.active'));
  }

  async closeTab(title: Text) {
    await this.tab(title).click({ button: 'middle' });
    await this.tab(title).waitFor({ state: 'detached' });
  }

  uri() {
    return this.active.getAttribute('data-uri');
  }

  /** The lines in view. */
  text() {
    return linesOf(this.active);
  }

  waitFor(text: Text) {
    return waitForText(() => this.text(), text);
  }

  async replaceText(text: string) {
    await this.active.click();
    await this.page.keyboard.press('ControlOrMeta+A');
    await this.page.keyboard.insertText(text);
    await this.page.locator('.tab.active.dirty').waitFor();
  }

  async save() {
    await this.page.keyboard.press('ControlOrMeta+S');
    await this.page.locator('.tab.active.dirty').waitFor({ state: 'detached' });
  }
}

/** An editor keeps its lines in any order, and places them by style. */
function linesOf(editor: Locator) {
  return editor.locator('.view-lines:not(.line-delete) > .view-line').evaluateAll((lines) =>
    lines
      .sort((a, b) => a.offsetTop - b.offsetTop)
      .map((line) => line.textContent.replaceAll('\u00a0', ' '))
      .join('\n'),
  );
}
