import { spawn } from 'node:child_process';
import path from 'node:path';
import type { Writable } from 'node:stream';
import type { Invocation } from './invocation';

/** What a shell exits with when it cannot find or start a program. */
const NOT_RUN = [126, 127, 9009];

/**
 * Shows text that is safe for a terminal, through the user's pager if it is longer than the screen.
 * `produce` is called again if the pager turns out to be missing.
 */
export async function page(invocation: Invocation, produce: () => AsyncIterable<string>): Promise<void> {
  const { PAGER, LESS = '-FX', TERM } = process.env;
  const command = PAGER ?? (process.platform === 'win32' ? '' : 'less');
  if (command === '' || TERM === 'dumb') return writeAll(process.stdout, produce());

  const pieces = produce()[Symbol.asyncIterator]();
  let head = '';
  while (fitsScreen(head)) {
    const piece = await pieces.next();
    if (piece.done) return void process.stdout.write(head);
    head += piece.value;
  }
  const pager = spawn(command, {
    shell: true,
    // Windows looks for a program in the working folder first, which a sandbox may have written.
    cwd: path.dirname(process.execPath),
    env: { ...process.env, LESS: `${LESS} -R` },
    // That `less` is missing is no news to someone who never asked for it.
    stdio: ['pipe', 'inherit', PAGER ? 'inherit' : 'ignore'],
  });
  const ran = new Promise<boolean>((resolve) => {
    pager.once('error', () => resolve(false));
    pager.once('close', (code) => resolve(!NOT_RUN.includes(code ?? 0)));
  });
  // Ctrl-C belongs to the pager while it runs.
  await invocation.ignoringCtrlC(async () => {
    pager.stdin.on('error', () => undefined).write(head);
    try {
      await writeAll(pager.stdin, { [Symbol.asyncIterator]: () => pieces });
    } finally {
      pager.stdin.end();
      await ran;
    }
  });
  if (!(await ran)) await writeAll(process.stdout, produce());
}

/** Stops early if nobody reads any more, as with `| head`. */
export async function writeAll(to: Writable, pieces: AsyncIterable<string | Uint8Array>): Promise<void> {
  for await (const piece of pieces) if (await new Promise((resolve) => to.write(piece, resolve))) return;
}

function fitsScreen(text: string): boolean {
  const [rows, columns] = [process.stdout.rows || 24, process.stdout.columns || 80];
  return (
    text.split('\n', rows).reduce((sum, line) => sum + (Math.ceil(line.length / columns) || 1), 0) < rows
  );
}
