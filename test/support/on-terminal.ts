import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { spawn } from '@lydell/node-pty';
import { expect } from 'vitest';
import type { Sandpiper } from './cli';

/** The command line on a real PTY, as a person runs it. */
export function onTerminal(sandpiper: Sandpiper, args: string[], cwd: string, env = {}) {
  const pty = spawn(process.execPath, [path.join(sandpiper.installation, 'cli.js'), ...args], {
    cwd,
    cols: 200,
    env: { ...process.env, SANDPIPER_HOME: sandpiper.home, ...sandpiper.env, ...env },
  });
  let output = '';
  pty.onData((text) => (output += text));
  const text = () => stripVTControlCharacters(output);
  return {
    result: new Promise((resolve) => pty.onExit(({ exitCode }) => resolve({ code: exitCode, text: text() }))),
    resize: (columns: number, rows: number) => pty.resize(columns, rows),
    output: () => output,
    async answer(question: string, keys: string) {
      await expect.poll(text).toContain(question);
      pty.write(keys);
    },
  };
}
