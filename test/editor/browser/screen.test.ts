import { expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { BLUE, GREEN, NOTEPAD } from '../../support/screen';
import { useVSCode } from '../../support/vscode';

const code = useVSCode({ files: { 'notepad.tcl': NOTEPAD } }, ({ sandpiper, folder }) =>
  sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--sync', folder]),
);

const tab = () => code.window.page.frameLocator('iframe.webview').frameLocator('#active-frame');
const isLive = () => tab().locator('aside').waitFor({ state: 'hidden' });
const written = (file: string) => expect.poll(() => String(readFiles(code.folder)[file] ?? ''));
const clipboard = () => code.window.page.evaluate(() => navigator.clipboard.readText());

const colorInCorner = () =>
  tab()
    .locator('canvas')
    .evaluate((canvas: HTMLCanvasElement) => {
      const { data } = canvas.getContext('2d').getImageData(1200, 700, 1, 1);
      return [...data.slice(0, 3)].map((part) => part.toString(16).padStart(2, '0')).join('');
    });

const startNotepad = () =>
  code.sandpiper.sh(
    'box',
    'rm -f events; wish notepad.tcl >/dev/null 2>&1 & until grep -qs focused events; do sleep 0.1; done',
  );

it('shows the screen in a tab that takes the mouse and the keyboard', async () => {
  const { window } = code;
  const { keyboard } = window.page;
  await window.runCommand('Sandpiper: Show Screen');
  await window.editor.activeTab('Screen: box').waitFor();
  await startNotepad();
  await expect.poll(colorInCorner).toBe(BLUE);

  // The tab is smaller than the screen, whose middle is in its middle all the same.
  await tab().locator('canvas').click();
  await written('events').toMatch(/press 1 6(39|4[01]) (399|40[01])\nrelease 1 /);
  await expect.poll(colorInCorner).toBe(GREEN);

  await keyboard.type('Hello, Wörld!x');
  await keyboard.press('Backspace');
  await keyboard.insertText(' 漢字');
  // A key that is held repeats as often as the browser says.
  for (let times = 0; times < 3; times++) await keyboard.down('z');
  await keyboard.up('z');
  await written('text').toBe('Hello, Wörld! 漢字zzz');
});

it('passes nothing to or from the clipboard until it is asked to', async () => {
  const { window } = code;
  const { keyboard } = window.page;
  await window.page.evaluate(() => navigator.clipboard.writeText('mine €'));
  await keyboard.press('Escape');
  await keyboard.press('Control+v');
  await keyboard.type('theirs');
  await keyboard.press('Control+Shift+K');
  await written('events').toContain('copied');
  await written('text').toBe('theirs');
  expect(await clipboard()).toBe('mine €');

  await window.runCommand('Sandpiper: Take Clipboard from Screen');
  await expect.poll(clipboard).toBe('theirs');

  await window.page.evaluate(() => navigator.clipboard.writeText(' and mine €'));
  await window.page.getByRole('button', { name: 'Send Clipboard to Screen' }).click();
  await window.statusBarItem('Sent 11 characters').waitFor();
  await tab().locator('canvas').click();
  await keyboard.press('Control+v');
  await written('text').toBe('theirs and mine €');
});

it('comes back after a reload, and after the sandbox was stopped', async () => {
  const { window, sandpiper } = code;
  await window.reload();
  await expect.poll(colorInCorner).toBe(GREEN);
  await isLive();
  await tab().locator('canvas').click();
  await window.page.keyboard.type('!');
  await written('text').toBe('theirs and mine €!');

  await sandpiper.ok(['service', 'stop']);
  await tab().getByText('The Sandpiper service is not running.').waitFor();
  await sandpiper.ok(['ls']);
  await tab().getByText('box is stopped.').waitFor();
  await tab().getByRole('button', { name: 'Resume' }).click();
  await isLive();
  await startNotepad();
  await expect.poll(colorInCorner).toBe(BLUE);
});
