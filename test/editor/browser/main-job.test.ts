// As a user gets it: from the .vsix, in an empty profile, with the first boot of Linux still to come.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { scaled } from '../../support/thorough';
import { useVSCode } from '../../support/vscode';
import { COUNTER, expectUnbrokenCount, startCounter } from '../../support/vscode/counter';

const TAB = 'project (Linux VM)';
const files = { ...COUNTER, 'notes.txt': 'first\n', '.gitignore': 'build/\n' };

const HOME = mkdtempSync(path.join(tmpdir(), 'sandpiper-user-'));
afterAll(() => rmSync(HOME, { recursive: true, force: true }));

const code = useVSCode({ installed: true, files: null, env: { HOME } });

const BACKGROUND = { host: 'background', offer: 'Linux VM', tabs: 0 };
const WEBVIEW = { host: 'webview', offer: 'Linux VM in a tab', tabs: 1 };

// These follow one machine through its life, in order.
describe.each(scaled([BACKGROUND], [BACKGROUND, WEBVIEW]))(
  'a machine in the $host',
  ({ host, offer, tabs }) => {
    beforeAll(async () => {
      code.configure({ 'sandpiper.defaultProvider': 'v86', 'sandpiper.v86.host': host });
      await code.openProject(files);
    });

    it('boots from the palette, and syncs both ways', async () => {
      const { window } = code;
      const { terminal, editor } = window;
      await window.runCommand('Sandpiper: Boot Sandbox');
      await window.quickInput.acceptWhenOffered(offer);
      await terminal.waitForPrompt();
      await terminal.run(
        '{ uname -m; cat notes.txt; } > machine.txt; mkdir build; echo only here > build/log.txt',
      );
      await window.explorer.item('machine.txt').waitFor();
      expect(await editor.tab(TAB).count()).toBe(tabs);

      await window.openFile('notes.txt');
      await editor.replaceText('edited at home\n');
      await editor.save();
      await terminal.run('until grep -q edited notes.txt; do sleep 0.1; done; cat notes.txt');
      await terminal.waitFor('edited at home');
      await window.statusBarItem('project: in sync').waitFor();
    });

    // Before mounting, since VS Code's next look at a mounted folder would start the machine by itself.
    if (host === 'webview') {
      it('says that its tab was closed, and starts again with its files', async () => {
        const { terminal, editor } = code.window;
        await terminal.run('echo "kept $((6 * 7))" > build/note; sync; echo "written $?"');
        await terminal.waitFor('written 0');

        await editor.closeTab(TAB);

        await terminal.waitFor(/tab was closed.*\s+Press Enter to start it again\.$/);
        expect(await code.sandpiper.json(['ls'])).toMatchObject([{ name: 'project', state: 'stopped' }]);

        await terminal.press('Enter');
        await editor.tab(TAB).waitFor();
        await terminal.waitForPrompt();
        await terminal.run('cat build/note');
        await terminal.waitFor(/^kept 42$/m);
      });
    }

    it('goes on with its program after mounting has reloaded the window', async () => {
      const { window } = code;
      const { terminal } = window;
      await terminal.run('kept=across; echo last moment > late.txt; echo "wrote $?"');
      await terminal.waitFor('wrote 0');
      const pid = await startCounter(terminal);

      await window.reloadedBy(() => window.runCommand('Sandpiper: Mount Workspace'));

      await window.explorer.item('project (sandbox)').waitFor();
      await expectUnbrokenCount(terminal, pid);
      expect(await window.editor.tab(TAB).count()).toBe(tabs);
      await terminal.press('Control+C');
      await terminal.waitForPrompt();
    });

    it('is edited through the mount', async () => {
      const { terminal, editor, explorer } = code.window;
      await code.window.openFile('project (sandbox)', 'build', 'log.txt');
      await editor.waitFor('only here');
      await editor.replaceText('edited through the mount\n');
      await editor.save();
      await terminal.run('cat build/log.txt; echo "$kept the reload"; touch build/appeared');
      await terminal.waitFor('edited through the mount\nacross the reload');
      await explorer.item('appeared').waitFor();
    });

    it('is destroyed from the tree, and no file is lost', async () => {
      const { window } = code;
      const { explorer, tree } = window;
      await window.showView('Sandpiper');
      await tree.act('project', 'Destroy');
      expect(await window.dialog.text()).toMatch(/No unsaved work was found[^]*build/);
      await window.dialog.choose('Destroy');
      await tree.item('project').waitFor({ state: 'detached' });
      await window.terminal.wrapper.waitFor({ state: 'detached' });
      await window.showView('Explorer');
      await explorer.item('project').waitFor();
      await explorer.item('project (sandbox)').waitFor({ state: 'detached' });
      await window.editor.tab('log.txt').waitFor({ state: 'detached' });

      expect(await code.sandpiper.json(['ls'])).toEqual([]);
      expect(readFiles(code.folder)).toEqual({
        ...files,
        'late.txt': 'last moment\n',
        'machine.txt': 'i686\nfirst\n',
        'notes.txt': 'edited at home\n',
      });
    });
  },
);

it('puts the command line on the PATH', async () => {
  await code.window.runCommand('Sandpiper: Install Command Line');
  await code.window.notifications.choose('Add that folder to your PATH', 'OK');
  const env = { PATH: `${path.join(HOME, '.local/bin')}:/usr/bin:/bin`, SANDPIPER_HOME: code.home };
  const run = ['run', '--provider', 'local', '--', 'cat', '.gitignore'];
  expect(execFileSync('sandpiper', run, { cwd: code.folder, env, encoding: 'utf8' })).toBe('build/\n');
});
