// Puts the command line on the PATH for those who have only the extension, and so perhaps no Node.
import { mkdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { writeFile } from 'atomically';
import { quote } from 'shlex';
import { hasCode, SandpiperError } from '../sandbox/errors';
import type { Commands } from './commands/command';
import { notify } from './messages';

const MARK = 'Written by the Sandpiper extension, which keeps it up to date.';
const ON_WINDOWS = process.platform === 'win32';

function launcherFile(): string {
  return ON_WINDOWS
    ? path.join(homedir(), 'AppData/Local/Microsoft/WindowsApps/sandpiper.cmd')
    : path.join(homedir(), '.local/bin/sandpiper');
}

function scriptFor(cli: string): string {
  const words = [process.execPath, cli];
  if (!ON_WINDOWS)
    return `#!/bin/sh\n# ${MARK}\nELECTRON_RUN_AS_NODE=1 exec ${words.map(quote).join(' ')} "$@"\n`;
  const line = words.map((word) => `"${word.replaceAll('%', '%%')}"`).join(' ');
  return `@echo off\r\nrem ${MARK}\r\nsetlocal\r\nset ELECTRON_RUN_AS_NODE=1\r\n${line} %*\r\n`;
}

function readLauncher(): Promise<string | undefined> {
  return readFile(launcherFile(), 'utf8').catch((error: Error) =>
    hasCode(error, 'ENOENT') ? undefined : Promise.reject(error),
  );
}

export function launcherCommands(cli: string): Commands {
  return {
    async installCommandLine() {
      const file = launcherFile();
      const folder = path.dirname(file);
      if ((await readLauncher())?.includes(MARK) === false) {
        throw new SandpiperError(
          'refused',
          `${file} exists, and is not Sandpiper's launcher. Move it away first.`,
        );
      }
      await mkdir(folder, { recursive: true });
      await writeFile(file, scriptFor(cli), { mode: 0o755 });
      const isOnPath = process.env.PATH?.split(path.delimiter).some(
        (entry) => path.resolve(entry) === folder,
      );
      notify(
        'info',
        `The command "sandpiper" is now in ${folder}.${isOnPath ? '' : ' Add that folder to your PATH, if a new terminal does not find it.'}`,
      );
    },
  };
}

/** An update moves the extension to another folder. */
export async function refreshLauncher(cli: string): Promise<void> {
  const present = await readLauncher().catch(() => undefined);
  if (present?.includes(MARK) && present !== scriptFor(cli))
    await writeFile(launcherFile(), scriptFor(cli), { mode: 0o755 });
}
