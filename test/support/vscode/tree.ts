import type { Locator } from 'playwright-core';
import { exactly, retry, type Text } from './waiting';

/** A tree in the side bar. Only the rows in view exist. */
export class Tree {
  constructor(private readonly view: Locator) {}

  /** A string is the whole label, without the description beside it. */
  item(label: Text) {
    const has = this.view.page().locator('.label-name, .resource-group > .name', { hasText: exactly(label) });
    return this.view.locator('[role=treeitem]', { has }).first();
  }

  /** Each row's label and description, now. */
  async rows() {
    const texts = await this.view.locator('[role=treeitem]').evaluateAll((rows) =>
      rows.map((row) => {
        const parts = row.querySelectorAll('.label-name, .label-description, .resource-group > .name');
        return [...parts].map((part) => part.textContent).join(' ');
      }),
    );
    return texts.map((text) => text.trim());
  }

  click(label: Text, limit = {}) {
    return this.item(label).locator('.label-name, .name').first().click(limit);
  }

  /** If VS Code expands it between the look and the click, as it does a new root, the click collapses it again. */
  async expand(label: Text, limit = {}) {
    const item = this.item(label);
    if ((await item.getAttribute('aria-expanded', limit)) !== 'true')
      await item.locator('.monaco-tl-twistie').click(limit);
  }

  /** Clicks an inline action, by the start of its title. */
  async act(label: Text, action: string) {
    const item = this.item(label);
    // Actions show only under the pointer, and a row can still move away from it while its view opens.
    await retry(async (limit) => {
      await item.hover(limit);
      await item.locator(`.action-label[aria-label^="${action}"]`).click(limit);
    });
  }
}
