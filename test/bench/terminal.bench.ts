import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openVSCode } from '../support/vscode';
import { interleaved, record, ROUNDS } from './measure';

/** Sends keys from inside the page, and times until the last lines match, so that no driver is in the way. */
function timeUntil(window, keys: string, pattern: RegExp) {
  return window.terminal.wrapper.evaluate(
    ({ xterm }, [keys, source]) =>
      new Promise((resolve) => {
        const started = performance.now();
        const listener = xterm.onWriteParsed(() => {
          const { active } = xterm.buffer;
          const row = active.baseY + active.cursorY;
          const text = [row - 1, row].map((at) => active.getLine(at)?.translateToString(true)).join('\n');
          if (!new RegExp(source).test(text)) return;
          listener.dispose();
          resolve(performance.now() - started);
        });
        xterm.input(keys);
      }),
    [keys, pattern.source],
  );
}

test('terminal and activation', async () => {
  const { window, home } = await openVSCode({
    files: { readme: '' },
    settings: { 'sandpiper.defaultProvider': 'local' },
  });
  await window.runCommand('Developer: Show Running Extensions');
  const activation = await window.page
    .locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Sandpiper' })
    .locator('.activation-time', { hasText: 'ms' })
    .innerText();
  expect(existsSync(path.join(home, 'run')) ? readdirSync(path.join(home, 'run')) : []).toEqual([]);
  record({
    work: 'Activation, as VS Code reports it, starting no service',
    samples: [Number(/(\d+)ms/.exec(activation)[1])],
  });

  await window.page.locator('.monaco-modal-editor-block .codicon-close').first().click();

  const PROMPT = /ready> ?$/;
  for (const command of ['Terminal: Create New Terminal', 'Sandpiper: Boot Sandbox']) {
    await window.runCommand(command);
    if (command.includes('Boot')) {
      await window.quickInput.acceptWhenOffered('Local shell');
      await window.terminal.waitFor(/workspace[$#]$/);
    }
    await window.terminal.waitForPrompt();
    await timeUntil(window, `PS1='ready> '; echo; echo\r`, /\nready> ?$/);
  }
  // There are two terminals, so each measurement first moves to the other.
  const inTurn = (rounds, measure) => {
    const next = async (round) => (
      await window.runCommand('Terminal: Focus Next Terminal Group'),
      await delay(500),
      measure(round)
    );
    return interleaved(rounds, { builtIn: next, ours: next });
  };
  const row = (work, { ours, builtIn }, atMost) =>
    record({
      work,
      samples: ours.flat(),
      peer: { name: 'the built-in terminal', samples: builtIn.flat() },
      atMost,
    });

  const line = 'x'.repeat(79);
  row(
    '20 MB of terminal output, `local`',
    await inTurn(ROUNDS, (round) =>
      timeUntil(
        window,
        `yes ${line} | head -c 20000000; echo end$((${round}+1))\r`,
        new RegExp(`end${round + 1}\\n`),
      ),
    ),
    1,
  );
  const interrupt = async () => {
    await timeUntil(window, `yes ${line}\r`, /^x+\n/);
    await delay(1500);
    return timeUntil(window, '\x03', PROMPT);
  };
  row('Ctrl-C to a prompt under a flood', await inTurn(ROUNDS + 8, interrupt), 1.2);
  const echo = async () => {
    const samples = [];
    for (const key of 'abcdefghijklmno')
      samples.push((await delay(60), await timeUntil(window, key, new RegExp(`${key}$`))));
    await timeUntil(window, '\x03', PROMPT);
    return samples;
  };
  row('Keystroke echo', await inTurn(2, echo), 1.5);
});
