import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { exactly, retry, type Text } from './waiting';

/** After this long, a notification is looked for behind the bell. */
const POP_UP_MS = 10_000;

/** The palette, a quick pick or an input box. */
export class QuickInput {
  readonly widget;
  readonly input;

  constructor(private readonly page: Page) {
    this.widget = page.locator('.quick-input-widget');
    this.input = this.widget.locator('.quick-input-box input');
  }

  /** A string is the whole label, without its icon. */
  row(label: Text) {
    const has = this.page.locator('.label-name', { hasText: exactly(label) });
    return this.widget.locator('.quick-input-list .monaco-list-row', { has }).first();
  }

  pick(label: Text) {
    return this.row(label).click();
  }

  /** Presses Enter once this row is offered, which takes the default. */
  async acceptWhenOffered(label: Text) {
    await this.row(label).waitFor();
    await this.input.press('Enter');
  }

  /** Answers the input box that shows this prompt or title. */
  async answer(prompt: Text, text: string) {
    await this.widget.filter({ hasText: prompt }).waitFor();
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  /** Types into the input box and leaves it, as someone does who looks the rest up. */
  async keepsTextWhileAway(prompt: Text, text: string) {
    await this.widget.filter({ hasText: prompt }).waitFor();
    await this.input.fill(text);
    await this.page.locator('.activitybar [role=tab]').first().focus();
    // VS Code closes a box in a timer that the blur has set.
    await this.page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
    expect(await this.input.isVisible()).toBe(true);
    expect(await this.input.inputValue()).toBe(text);
  }

  cancel() {
    return this.input.press('Escape');
  }
}

/** A modal dialog. */
export class Dialog {
  readonly box;

  constructor(page: Page) {
    this.box = page.locator('.monaco-dialog-box');
  }

  /** Waits for it. */
  text() {
    return this.box.innerText();
  }

  choose(button: Text) {
    return this.box.locator('.monaco-button', { hasText: exactly(button) }).click();
  }
}

export class Notifications {
  constructor(private readonly page: Page) {}

  item(text: Text) {
    return this.page.locator('.notification-list-item', { hasText: text }).first();
  }

  /** Returns its whole message. */
  waitFor(text: Text) {
    return this.use(text, (item) => item.locator('.notification-list-item-message').innerText());
  }

  choose(text: Text, button: Text) {
    return this.use(text, (item) => item.locator('.monaco-button', { hasText: exactly(button) }).click());
  }

  /** VS Code pops up no more than three in quick succession. Any other is only behind the bell. */
  private async use(text: Text, action) {
    const item = this.item(text);
    const bell = this.page.locator('[id="status.notifications"]');
    const centre = this.page.locator('.notifications-center.visible');
    const isBehindBell = await item.waitFor({ timeout: POP_UP_MS }).then(
      () => false,
      () => true,
    );
    if (isBehindBell) {
      await retry(async (limit) => {
        if ((await centre.count()) === 0) await bell.click(limit);
        await item.waitFor(limit);
      });
    }
    const result = await action(item);
    if (isBehindBell && (await centre.count()) > 0) await bell.click();
    return result;
  }
}
