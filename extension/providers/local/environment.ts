import path from 'node:path';

type Given = Readonly<Record<string, string | undefined>>;

export const USER = 'sandpiper';

const PATH_AND_LOCALE = /^(PATH|LANG|LANGUAGE|LC_[A-Z]+)$/;
/** Without these, Windows cannot start most programs. */
const WINDOWS_BASICS = [
  'SystemRoot',
  'SystemDrive',
  'windir',
  'ComSpec',
  'PATHEXT',
  'ProgramFiles',
  'ProgramData',
  'TEMP',
  'TMP',
];

/** The whole environment of a sandbox's agent, which passes it on. `home` is as the sandbox sees it. */
export function sandboxEnvironment(host: Given, home: string): Record<string, string> {
  const posix = process.platform !== 'win32';
  const variables: Given = {
    ...(posix ? posixBasics() : windowsBasics(host, home)),
    ...Object.fromEntries(
      Object.entries(host).filter(([name, value]) => value && PATH_AND_LOCALE.test(name)),
    ),
    HOME: home,
    // The agent takes this out again.
    ELECTRON_RUN_AS_NODE: '1',
  };
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
}

/** Where npm, pip, pipx, cargo and go put the programs that they install. */
const INSTALLED_PROGRAMS = ['.local/bin', '.cargo/bin', 'go/bin'];

/** What an isolated sandbox needs so that tools are installed in its home folder, and found there first. */
export function homeInstalls(
  searchPath: string | undefined,
  home: string,
  settings: string,
): Record<string, string> {
  const folders = INSTALLED_PROGRAMS.map((folder) => `${home}/${folder}`);
  return { PATH: [...folders, searchPath].join(':'), NPM_CONFIG_GLOBALCONFIG: `${settings}/npmrc` };
}

/** The files for that `settings` folder. npm's and pip's own folders are read-only. */
export function installSettings(home: string): Record<string, string> {
  return { npmrc: `prefix=${home}/.local\n`, 'pip.conf': '[global]\nbreak-system-packages = true\n' };
}

function posixBasics(): Given {
  const LANG = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';
  return { PATH: '/usr/local/bin:/usr/bin:/bin', LANG, USER, LOGNAME: USER };
}

function windowsBasics(host: Given, home: string): Given {
  return {
    ...Object.fromEntries(WINDOWS_BASICS.map((name) => [name, process.env[name]])),
    PATH: host.Path,
    USERPROFILE: home,
    APPDATA: path.join(home, 'AppData', 'Roaming'),
    LOCALAPPDATA: path.join(home, 'AppData', 'Local'),
  };
}
