import { describe, expect, test } from 'vitest';
import { useVSCode } from '../../support/vscode';
import { COUNTER, expectUnbrokenCount, startCounter } from '../../support/vscode/counter';
import { ATTEMPT, retry } from '../../support/vscode/waiting';

const TAB = 'project (Linux VM)';

describe('a terminal of a machine in a tab', () => {
  const settings = { 'sandpiper.v86.host': 'webview' };
  const code = useVSCode({ files: COUNTER, settings }, async ({ window }) => {
    // VS Code finds its profiles some time after starting, and does not add them to an open list.
    await retry(async () => {
      await window.runCommand('Create New Terminal (With Profile)');
      await window.quickInput.row('Sandpiper').waitFor(ATTEMPT);
    });
    await window.quickInput.pick('Sandpiper');
    await window.terminal.waitFor('Booting');
    await window.terminal.run('echo "typed early on $(uname -m)"');
    await window.editor.tab(TAB).waitFor();
    await window.terminal.waitForPrompt();
  });

  test('keeps what was typed while the machine booted', async () => {
    const [, machine] = await code.window.terminal.waitFor(/^typed early on (\w+)$/m);
    expect(machine).toBe('i686');
  });

  test('goes on with its program after mounting has reloaded the window', async () => {
    const { window } = code;
    const pid = await startCounter(window.terminal);

    await window.reloadedBy(() => window.runCommand('Sandpiper: Mount Workspace'));

    await window.explorer.item('project (sandbox)').waitFor();
    await window.editor.tab(TAB).waitFor();
    await expectUnbrokenCount(window.terminal, pid);
    await window.terminal.press('Control+C');
    await window.terminal.waitForPrompt();
  });

  test('says that the tab was closed, and starts the machine again with its files', async () => {
    const { terminal, editor } = code.window;
    await terminal.run('echo "kept $((6 * 7))" > ~/note; sync; echo "written $?"');
    await terminal.waitFor('written 0');

    await editor.closeTab(TAB);

    await terminal.waitFor(/tab was closed.*\s+Press Enter to start it again\.$/);
    const { stdout } = await code.cli('ls', '--json');
    expect(JSON.parse(stdout)).toMatchObject([{ name: 'project', state: 'stopped' }]);

    await terminal.press('Enter');
    await editor.tab(TAB).waitFor();
    await terminal.waitForPrompt();
    await terminal.run('cat ~/note');
    await terminal.waitFor(/^kept 42$/m);
  });
});
