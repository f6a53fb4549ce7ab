import { expect, it } from 'vitest';
import { orderedOffers } from '../../../extension/editor/commands/variants';
import { summaryOf, syncAppearance } from '../../../extension/editor/describe';
import { pageHtml } from '../../../extension/editor/page-html';
import { excerpt, plain, plainLines } from '../../../extension/editor/plain-text';
import { canResume, lacksKey } from '../../../extension/editor/sandbox-state';

it('lets no icon, link or line break through', () => {
  const text = plain('$(check) [Fix it](command:workbench.action.quit)\nnext\u202e');
  expect(text).not.toMatch(/\$\(|\]\(|\n|\u202e/);
  expect(text.replaceAll('\u200b', '')).toBe(
    '$(check) [Fix it](command:workbench.action.quit)\\u000anext\\u202e',
  );
  expect(plainLines(['a\nb', undefined, 'c'])).toBe('a\\u000ab\nc');
});

it('keeps a long list short', () => {
  expect(excerpt(['x'.repeat(500), 'b', 'c', 'd'], 2)).toEqual([
    `• ${'x'.repeat(119)}…`,
    '• b',
    '• and 2 more',
  ]);
});

it("keeps a page's title and file names out of its markup", () => {
  const request = { title: '</title><b>', script: 'a.js', style: 'a.css', resources: { disk: '"><b>' } };
  const html = pageHtml(request, 'https://source', (file) => file);
  expect(html).not.toContain('<b>');
  expect(html).toContain("default-src 'none'; script-src https://source 'wasm-unsafe-eval';");
});

it.each([
  [{ isolated: false }, 'running · cloud · not isolated'],
  [{ expiresAt: 61 * 60_000 }, 'running · cloud · 1 h 1 min left'],
  [{ expiresAt: -5 }, 'running · cloud · under a minute left'],
  [{ expiresAt: 60_000, state: 'paused' }, 'paused · cloud'],
])('sums up %o', (info, expected) => {
  expect(summaryOf({ state: 'running', provider: 'cloud', isolated: true, ...info }, 0)).toBe(expected);
});

it('asks for an API key only where the provider takes one, and otherwise offers to log in again', () => {
  const [cloud, login] = [true, false].map((takesKey) => ({ state: 'needs-key', takesKey }));
  expect([lacksKey(cloud), canResume(cloud)]).toEqual([true, false]);
  expect([lacksKey(login), canResume(login)]).toEqual([false, true]);
});

it.each([
  [{}, 'In sync'],
  [{ phase: 'offline' }, 'Not syncing'],
  [{ phase: 'syncing', progress: { done: 1, total: 9 } }, 'Syncing 1/9'],
  [{ held: 2 }, '2 changes to review'],
  [{ held: 2, conflicts: 1 }, '1 conflict, 2 changes to review'],
  [{ phase: 'halted', conflicts: 1 }, 'Sync halted, 1 conflict'],
  [{ skipped: 2 }, '2 files skipped'],
  [{ differing: 1 }, '1 change only in the sandbox'],
  [{ polling: true }, 'Watch lost, polling'],
])('words the sync status %o', (status, expected) => {
  expect(
    syncAppearance({ watch: true, status: { phase: 'idle', held: 0, conflicts: 0, skipped: 0, ...status } })
      .text,
  ).toBe(expected);
});

it('offers the default provider first, as its settings describe it', () => {
  const variants = (...places) => places.map((place) => ({ label: place, options: { place } }));
  const providers = [
    { id: 'first', variants: variants('a', 'b') },
    { id: 'second', variants: variants('c', 'd') },
  ];
  const offers = orderedOffers(providers, 'second', () => ({ place: 'd' }));
  expect(offers.map(({ label }) => label)).toEqual(['d', 'c', 'a', 'b']);
});
