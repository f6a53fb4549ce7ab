// Puts the command line on the PATH for those who have only the extension, and so perhaps no Node.
import { mkdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { writeFile } from 'atomically';
import { hasCode, SandpiperError } from '../sandbox/errors';
import type { Commands } from './commands/command';
import { launcherFile, launcherScript, MARK } from './launcher-script';
import { notify } from './messages';

const site = () => ({ platform: process.platform, home: homedir(), execPath: process.execPath });

function readLauncher(): Promise<string | undefined> {
  return readFile(launcherFile(site()), 'utf8').catch((error: Error) =>
    hasCode(error, 'ENOENT') ? undefined : Promise.reject(error),
  );
}

export function launcherCommands(cli: string): Commands {
  return {
    async installCommandLine() {
      const file = launcherFile(site());
      const folder = path.dirname(file);
      if ((await readLauncher())?.includes(MARK) === false) {
        throw new SandpiperError(
          'refused',
          `${file} exists, and is not Sandpiper's launcher. Move it away first.`,
        );
      }
      await mkdir(folder, { recursive: true });
      await writeFile(file, launcherScript(cli, site()), { mode: 0o755 });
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
  if (present?.includes(MARK) && present !== launcherScript(cli, site()))
    await writeFile(launcherFile(site()), launcherScript(cli, site()), { mode: 0o755 });
}
