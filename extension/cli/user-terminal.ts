// The terminal that the user types at. On Windows the launcher runs Code.exe, which is not a console program: it
// joins the console of its parent, but its standard input is not connected to that.
import { fstatSync, openSync } from 'node:fs';
import { ReadStream, WriteStream } from 'node:tty';
import type { Input } from '../client/service-client';
import { SandpiperError } from '../sandbox/errors';
import { LEAVE_MODES, type TerminalSize } from '../sandbox/process';

/** Ends kitty's and xterm's reports of modified keys, under which a shell would read Ctrl-C as text. */
const PLAIN_KEYS = '\x1b[<u\x1b[>4;0m';

export interface UserTerminal {
  stdin: ReadStream;
  stdout: WriteStream;
}

type Runtime = UserTerminal & { platform: NodeJS.Platform; versions: { electron?: string; node: string } };

function isRedirected(descriptor: number): boolean {
  try {
    return !fstatSync(descriptor).isCharacterDevice();
  } catch {
    return false;
  }
}

export function openUserTerminal(runtime: Runtime = process, redirected = isRedirected): UserTerminal {
  const { platform, versions, stdin, stdout } = runtime;
  if (platform !== 'win32' || !versions.electron || stdin.isTTY || redirected(0)) return { stdin, stdout };
  try {
    return {
      stdin: new ReadStream(openSync('\\\\.\\CONIN$', 'r+')),
      // Electron opens it only for writing, and so it is not known for a terminal.
      stdout: redirected(1) ? stdout : new WriteStream(openSync('\\\\.\\CONOUT$', 'r+')),
    };
  } catch (cause) {
    throw new SandpiperError(
      'unsupported',
      "VS Code's own Node cannot read this console. Open the sandbox's terminal in VS Code, or install Sandpiper with npm.",
      { cause },
    );
  }
}

export function sizeOf({ stdout }: UserTerminal): TerminalSize {
  // With its output piped, the terminal is still known through stderr.
  const { columns, rows } = stdout.isTTY ? stdout : process.stderr;
  return { columns: columns || 80, rows: rows || 24 };
}

/** What TERM does not say of this terminal. */
export function colourDepth({ COLORTERM } = process.env): Record<string, string> {
  return COLORTERM === 'truecolor' || COLORTERM === '24bit' ? { COLORTERM } : {};
}

/** Lets a program in a sandbox have every key, and know the size. Returns a function that takes the terminal back. */
export function handOver(user: UserTerminal, program: Input): (end: { cutOff: boolean }) => void {
  const { stdin, stdout } = user;
  const resize = () => void program.resize(sizeOf(user)).catch(() => undefined);
  stdout.on('resize', resize);
  if (stdin.isTTY) stdin.setRawMode(true);
  return ({ cutOff }) => {
    stdout.off('resize', resize);
    if (stdin.isTTY) stdin.setRawMode(false);
    if (cutOff && stdout.isTTY) stdout.write(PLAIN_KEYS + LEAVE_MODES);
  };
}
