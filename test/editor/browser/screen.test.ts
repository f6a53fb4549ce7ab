import { expect, it, onTestFinished } from 'vitest';
import { readFiles, temporaryFolder } from '../../support/folders';
import { listening } from '../../support/network/rig';
import { importDebian, startPodman } from '../../support/podman';
import { BLUE, GREEN, NOTEPAD } from '../../support/screen';
import { debianMirror } from '../../support/screen/mirror';
import { THOROUGH } from '../../support/thorough';
import { openVSCode, useVSCode } from '../../support/vscode';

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
  await window.notifications.waitFor('open their windows on its screen');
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

  // On a Russian layout, and at once after a visit to another tab.
  await window.openFile('notepad.tcl');
  await window.editor.tab('Screen: box').click();
  await expect
    .poll(() =>
      tab()
        .locator('textarea')
        .evaluate(() => document.hasFocus() && document.activeElement.localName),
    )
    .toBe('textarea');
  const devTools = await window.page.context().newCDPSession(window.page);
  const pressRussian = async (key: string, code: string, modifiers = 0) => {
    for (const type of ['keyDown', 'keyUp'] as const)
      await devTools.send('Input.dispatchKeyEvent', { type, key, code, modifiers });
  };
  await pressRussian('ж', 'Semicolon');
  await keyboard.down('Control');
  // To Tk, Ctrl+T swaps the last two characters.
  await pressRussian('е', 'KeyT', 2);
  await keyboard.up('Control');
  await written('text').toBe('Hello, Wörld! 漢字zzжz');
});

it('passes nothing to or from the clipboard until it is asked to', async () => {
  const { window } = code;
  const { keyboard } = window.page;
  await window.page.evaluate(() => navigator.clipboard.writeText('mine €'));
  await keyboard.press('Escape');
  await keyboard.press('Control+v');
  // Tk takes further keys while it waits for the clipboard, so it could paste what is copied below.
  await written('events').toContain('pasted');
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

if (THOROUGH) {
  it(
    'offers to install a screen, lets an idle sandbox pause, and shows the screen again',
    { timeout: 900_000 },
    async () => {
      const podman = await startPodman();
      onTestFinished(podman.dispose);
      const image = await importDebian(podman, { user: 0, withGitAndPip: true });
      const port = await listening(
        await debianMirror(temporaryFolder(), ['tigervnc-standalone-server', 'openbox']),
      );
      const { window, sandpiper } = await openVSCode({ env: podman.environment });
      const page = window.page.frameLocator('iframe.webview').frameLocator('#active-frame');
      const { call } = await sandpiper.connect();
      await call.boot({
        name: 'box',
        provider: 'container',
        options: { image, engine: 'podman' },
        idleMinutes: 0.2,
      });
      const source = `deb [trusted=yes] http://127.0.0.1:${port} ./`;
      await sandpiper.sh('box', `echo '${source}' > /etc/apt/sources.list`);

      expect((await sandpiper.run(['screen', 'box'])).stderr).toContain('Add --install');
      expect((await sandpiper.run(['screen', 'box', '--install'])).stderr).toContain(
        'could not be installed',
      );
      await call.allowHosts('box', [`127.0.0.1:${port}`]);
      await window.runCommand('Sandpiper: Show Screen');
      await window.quickInput.pick('box');
      expect(await window.dialog.text()).toContain('tigervnc-standalone-server and openbox');
      await window.dialog.choose('Install');
      await window.editor.tab('Screen: box').waitFor({ timeout: 600_000 });
      await page.locator('aside').waitFor({ state: 'hidden' });

      await page.getByText('box is paused.').waitFor();
      await sandpiper.ok(['resume', 'box']);
      await page.locator('aside').waitFor({ state: 'hidden' });
    },
  );
}
