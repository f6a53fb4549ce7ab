// The terminal that the user types at. On Windows the launcher runs Code.exe, which is not a console program: it
// joins the console of its parent, but its standard input is not connected to that.
import { fstatSync, openSync } from 'node:fs';
import { ReadStream, WriteStream } from 'node:tty';
import { SandpiperError } from '../sandbox/errors';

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
