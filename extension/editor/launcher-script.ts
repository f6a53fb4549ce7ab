// The script that runs the command line on the editor's own Node.
import path from 'node:path';
import { quote } from 'shlex';

export const MARK = 'Written by the Sandpiper extension, which keeps it up to date.';

export interface LauncherSite {
  platform: NodeJS.Platform;
  home: string;
  /** The editor's program. */
  execPath: string;
}

export function launcherFile({ platform, home }: LauncherSite): string {
  return platform === 'win32'
    ? path.win32.join(home, 'AppData/Local/Microsoft/WindowsApps/sandpiper.cmd')
    : path.posix.join(home, '.local/bin/sandpiper');
}

export function launcherScript(cli: string, { platform, home, execPath }: LauncherSite): string {
  if (platform === 'win32') return batchFile([execPath, cli], home);
  return `#!/bin/sh\n# ${MARK}\nELECTRON_RUN_AS_NODE=1 exec ${[execPath, cli].map(quote).join(' ')} "$@"\n`;
}

/** With its full path, since cmd looks in the working folder first. It would also swallow piped input. */
const CHCP = '%SystemRoot%\\System32\\chcp.com';

/** cmd reads each line in the console's code page, so anything but ASCII needs that changed for a moment. */
function batchFile(words: string[], home: string): string {
  const command = words.map((word) => `"${spelled(word, home)}"`).join(' ');
  const run = /^[ -~]*$/.test(command)
    ? [`${command} %*`]
    : [
        `for /f "tokens=2 delims=:." %%p in ('${CHCP} ^<nul') do set SANDPIPER_CODE_PAGE=%%p`,
        `${CHCP} 65001 <nul >nul`,
        `set SANDPIPER_COMMAND=${command}`,
        `${CHCP} %SANDPIPER_CODE_PAGE% <nul >nul`,
        '%SANDPIPER_COMMAND% %*',
      ];
  const start = [
    '@echo off',
    `rem ${MARK}`,
    'setlocal DisableDelayedExpansion',
    'set ELECTRON_RUN_AS_NODE=1',
  ];
  return [...start, ...run, ''].join('\r\n');
}

/** Most paths are ASCII but for the user's name, which a variable can stand for. */
function spelled(file: string, home: string): string {
  const isAtHome = file.toLowerCase().startsWith(`${home.toLowerCase()}\\`);
  const escaped = (isAtHome ? file.slice(home.length) : file).replaceAll('%', '%%');
  return isAtHome ? `%USERPROFILE%${escaped}` : escaped;
}
