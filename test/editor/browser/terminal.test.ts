import { createHash } from 'node:crypto';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { readFiles, writeFiles } from '../../support/folders';
import { THOROUGH } from '../../support/thorough';
import { useVSCode } from '../../support/vscode';
import { COUNTER, expectUnbrokenCount, startCounter } from '../../support/vscode/counter';
import { retry } from '../../support/vscode/waiting';
import { warmHome } from '../../support/warm-home';

const MEGABYTE = 1024 * 1024;
const FLOOD_LINE_BYTES = 64;
const SPLIT_TEXT = '┌─😀漢';

const files = {
  ...COUNTER,
  '.gitignore': 'build/\n',
  'notes.txt': 'first line\nsecond line\n',
  'src/app.js': 'one\ntwo\nthree\nfour\n',
  'flood.sh': `seq -f 'flood %.0f ${'.'.repeat(FLOOD_LINE_BYTES - 18)}' 100000000 999999999\n`,
  'split.sh': [...Buffer.from(`<${SPLIT_TEXT}>\n`)]
    .map((byte) => `printf '\\${byte.toString(8)}'; sleep 0.05\n`)
    .join(''),
  'size.sh': `show() { echo "size $(stty size)."; }; trap show WINCH; show; while :; do sleep 0.2; done\n`,
};

// A list of tabs comes and goes, and nano shows other shortcuts at another width.
const settings = { 'terminal.integrated.tabs.enabled': false };

const code = useVSCode({ files, settings }, async ({ home }) => warmHome(home));

/** Ends the terminal of the test before, and opens one in the only sandbox. */
async function freshTerminal() {
  const { window } = code;
  await window.runCommand('Terminal: Kill All Terminals');
  await window.terminal.wrapper.waitFor({ state: 'detached' });
  await window.runCommand('Sandpiper: Open Terminal');
  await window.terminal.waitForPrompt();
}

async function destroySandbox() {
  await code.sandpiper.ok(['destroy', 'project', '--force']);
  await code.window.terminal.wrapper.waitFor({ state: 'detached' });
}

describe('a terminal on local', () => {
  beforeAll(async () => {
    await code.window.runCommand('Sandpiper: Boot Sandbox');
    await code.window.quickInput.pick('Local shell');
    await code.window.terminal.waitForPrompt();
    return destroySandbox;
  });

  describe('in use', usingCases);
  describe('across a reload', reloadCases);
});

describe('a terminal on v86', () => {
  test('boots the machine from the profile, and keeps what was typed meanwhile', async () => {
    const { window } = code;
    await code.sandpiper.ok(['config', 'provider', 'v86']);
    // VS Code finds its profiles some time after starting, and does not add them to an open list.
    await retry(async (limit) => {
      await window.runCommand('Create New Terminal (With Profile)');
      await window.quickInput.row('Sandpiper').waitFor(limit);
    });
    await window.quickInput.pick('Sandpiper');
    await window.terminal.waitFor('Booting');
    await window.terminal.run('echo "typed early on $(uname -m)"');
    const [, machine] = await window.terminal.waitFor(/^typed early on (\w+)$/m);
    expect(machine).toBe('i686');
  });

  // An emulator takes over a minute for these.
  if (THOROUGH) {
    describe('in use', usingCases);
    describe('across a reload', reloadCases);
  }
});

function reloadCases() {
  beforeEach(freshTerminal);

  test('is back after a reload with its process and scrollback, and sends no stray answers', async () => {
    const { terminal } = code.window;
    // A replay that held this query would have the terminal answer it a second time.
    await terminal.run(`read -rsd c -p $'\\e[c'; secret=$((6 * 7)); seq -f 'old %g' 100`);
    await terminal.waitFor('old 100');
    await terminal.waitForPrompt();
    const pid = await startCounter(terminal);

    await code.window.reload();

    await expectUnbrokenCount(terminal, pid);
    await terminal.press('Control+C');
    await terminal.waitForPrompt();
    await terminal.run('echo "secret $secret"');
    await terminal.waitFor(/^secret 42$/m);
    const text = await terminal.text();
    expect(text.match(/^old \d+$/gm)).toEqual(Array.from({ length: 100 }, (_, index) => `old ${index + 1}`));
    expect(text).not.toContain('^[');
  });

  test('redraws nano after a reload, with its unsaved text and its cursor', async () => {
    const { terminal } = code.window;
    // VS Code may change the size by a row or a column. nano then moves its title and drops its message.
    const nanoScreen = async () =>
      (await terminal.text())
        .replace(/ *\[ Read.*/, '')
        .replace(/ +notes\.txt/, ' notes.txt')
        .replace(/\n+/g, '\n');
    await terminal.run('echo "behind nano $((6 * 7))"; nano notes.txt');
    await terminal.waitFor('second line');
    await terminal.press('ArrowDown');
    await terminal.type('before ');
    await terminal.waitFor('before second line');
    await terminal.waitFor(/notes\.txt \*|Modified/);
    const screen = await nanoScreen();

    await code.window.reload();

    await expect.poll(nanoScreen).toBe(screen);
    await terminal.type('after ');
    await terminal.waitFor(/^before after second line$/m);
    await terminal.press('Control+X');
    await terminal.waitFor('Save modified buffer?');
    await terminal.type('y\n');
    await terminal.waitFor(/^behind nano 42$/m);
    await expect
      .poll(() => readFiles(code.folder)['notes.txt'])
      .toBe('first line\nbefore after second line\n');
    // The next provider gets the same folder.
    writeFiles(code.folder, { 'notes.txt': 'first line\nsecond line\n' });
  });
}

function usingCases() {
  beforeEach(freshTerminal);

  test('holds a flood back, so that Ctrl-C finds little queued and another terminal goes on echoing', async () => {
    const { window } = code;
    const { terminal } = window;
    const numbers = async () =>
      [...(await terminal.text()).matchAll(/^flood 1(\d{8}) \.+$/gm)].map((match) => Number(match[1]));
    const bytesShown = async () => ((await numbers()).at(-1) ?? 0) * FLOOD_LINE_BYTES;
    await terminal.run('sh flood.sh');
    await expect.poll(bytesShown, { interval: 250 }).toBeGreaterThan(MEGABYTE);

    await window.runCommand('Sandpiper: Open Terminal');
    await terminal.waitForPrompt();
    await terminal.run('echo "beside it $((6 * 7))"');
    await terminal.waitFor('beside it 42');
    await terminal.run('exit');
    await expect.poll(bytesShown, { interval: 250 }).toBeGreaterThan(4 * MEGABYTE);

    await terminal.press('Control+C');
    const atInterrupt = await bytesShown();
    await terminal.waitForPrompt();
    expect((await bytesShown()) - atInterrupt).toBeLessThan(4 * MEGABYTE);
    // The answers to the pacing queries must not have reached the shell.
    await terminal.run('echo "calm $((6 * 7))"');
    await terminal.waitFor(/^calm 42$/m);
    expect(await terminal.text()).not.toContain('[0n');
  });

  test('delivers a paste of 1 MB whole and in order', async () => {
    const { terminal } = code.window;
    const pasted = Array.from(
      { length: MEGABYTE / 32 },
      (_, index) => `${`pasted é ${index} `.padEnd(30, '.')}\n`,
    ).join('');
    expect(Buffer.byteLength(pasted)).toBe(MEGABYTE);
    await terminal.run('echo "ready $((6 * 7))"; cat > /tmp/pasted; sha256sum /tmp/pasted');
    await terminal.waitFor('ready 42');

    await terminal.paste(pasted);
    await terminal.waitFor('pasted é');
    // While the paste is still on its way: a key that overtook it would cut the file short.
    await terminal.press('Control+D');

    // An emulator takes long over this, so each quarter gets the whole of a step's patience.
    const linesShown = async () => Number([...(await terminal.text()).matchAll(/é (\d+) /g)].at(-1)?.[1]);
    for (const part of [1 / 4, 2 / 4, 3 / 4])
      await expect.poll(linesShown).toBeGreaterThan((part * MEGABYTE) / 32);
    const [, hash] = await terminal.waitFor(/([0-9a-f]{64}) +\/tmp\/pasted/);
    expect(hash).toBe(createHash('sha256').update(pasted).digest('hex'));
  });

  test('shows characters whole that arrive a byte at a time', async () => {
    const { terminal } = code.window;
    await terminal.run('sh split.sh');
    const [, shown] = await terminal.waitFor(/^<(.*)>$/m);
    expect(shown).toBe(SPLIT_TEXT);
  });

  test('goes on after sequences with huge counts', async () => {
    const { terminal } = code.window;
    await terminal.run(String.raw`printf 'x\e[2147483647%s' S T L M I Z b; echo; echo after-$((1+1))`);
    const [, sum] = await terminal.waitFor(/^after-(\d)$/m);
    expect(sum).toBe('2');
  });

  test('has the right size from the start, and tells a running program of a new one', async () => {
    const { terminal, page } = code.window;
    const sizeLine = async () => {
      const { rows, columns } = await terminal.size();
      return `size ${rows} ${columns}.`;
    };
    await terminal.run('sh size.sh');
    const [first] = await terminal.waitFor(/size \d+ \d+\./);
    expect(first).toBe(await sizeLine());

    const before = await terminal.size();
    const viewport = page.viewportSize()!;
    await page.setViewportSize({ ...viewport, width: viewport.width - 180 });
    await code.window.runCommand('View: Toggle Maximized Panel');
    await expect.poll(async () => (await terminal.size()).columns).toBeLessThan(before.columns);
    await expect.poll(async () => (await terminal.size()).rows).toBeGreaterThan(before.rows);
    await terminal.waitFor(await sizeLine());
    await code.window.runCommand('View: Toggle Maximized Panel');
    await page.setViewportSize(viewport);
  });

  test('marks each command with its exit code', async () => {
    const { terminal, page } = code.window;
    const marks = (kind: string) =>
      terminal.wrapper.locator(`.terminal-command-decoration.codicon-terminal-decoration-${kind}`);
    await terminal.run('true');
    await marks('success').waitFor();
    await terminal.waitForPrompt();
    await terminal.run('(exit 3)');
    await retry(async (limit) => {
      await page.mouse.move(0, 0);
      await marks('error').hover(limit);
      await page.locator('.monaco-hover', { hasText: 'Exit Code 3' }).waitFor(limit);
    });
    expect([await marks('success').count(), await marks('error').count()]).toEqual([1, 1]);
  });

  test("opens a path in its output at the line: the synced file, or else the sandbox's", async () => {
    const { window } = code;
    const { terminal, editor } = window;
    await terminal.run(
      'mkdir build; seq 9 > build/out.txt; cd src; clear; echo app.js:$((1 + 2)):2; echo ../build/out.txt:$((3 + 4))',
    );
    await terminal.waitFor('out.txt:7');
    await terminal.waitForPrompt();

    await terminal.followLink('app.js:3:2');
    await window.statusBarItem('Ln 3, Col 2').waitFor();
    expect(await editor.uri()).toContain(`${code.folder}/src/app.js`);

    await terminal.followLink('../build/out.txt:7');
    await window.statusBarItem('Ln 7, Col 1').waitFor();
    expect(await editor.uri()).toBe('sandpiper://project/build/out.txt');
  });
}
