// What a sandbox may do on macOS, in Seatbelt's language. Whatever is not named is refused, and the last match wins.

export interface Reach {
  /** Real paths, since Seatbelt judges a file by where it is. */
  readable: readonly string[];
  writable: readonly string[];
  /** The sandbox's own npmrc and the like. */
  settings: string;
  /** Names the sandbox's own part of the user's temporary and cache folders. */
  userFolderSuffix: string;
  /** On this computer's loopback. */
  closedPorts: { tcp: readonly number[]; udp: readonly number[] };
}

/** Programs and their libraries. Not the whole of /Library or /opt, where applications keep their data. */
export const SYSTEM_FOLDERS = [
  ...[
    '/System',
    '/usr',
    '/bin',
    '/sbin',
    '/Applications',
    '/nix/store',
    '/opt/homebrew',
    '/opt/local',
    '/opt/X11',
  ],
  ...['Apple', 'Developer', 'Fonts', 'Frameworks', 'Java', 'Perl', 'Python', 'Ruby', 'TeX'].map(
    (name) => `/Library/${name}`,
  ),
  '/Library/Preferences/com.apple.dt.Xcode.plist',
  ...['db/dyld', 'db/timezone', 'db/xcode_select_link', 'select'].map((name) => `/private/var/${name}`),
];

/** The users' own volume, and the databases of what a package manager installed. */
const DATA_IN_SYSTEM = ['/System/Volumes/Data', '/opt/homebrew/var', '/opt/local/var', '/usr/local/var'];

const SETTINGS =
  '^/private/etc/(bashrc|gitconfig|group|hosts|localtime|man[.]conf|manpaths|passwd|paths|profile|protocols|' +
  'resolv[.]conf|services|shells|ssl|z(profile|shenv|shrc))([.]d)?(/|$)';

/** Not the keychain, the clipboard, the window server, DNS, or anything that opens an application. */
const SERVICES = [
  'FSEvents',
  'PowerManagement.control',
  'SystemConfiguration.configd',
  'bsd.dirhelper',
  'cfprefsd.agent',
  'cfprefsd.daemon',
  'logd',
  'system.logger',
  'system.notification_center',
  'system.opendirectoryd.libinfo',
  'system.opendirectoryd.membership',
  // Go, pip and others have it check a server's certificate.
  'trustd.agent',
];

const BASICS = `
(version 1)
(deny default)
(allow process-exec process-fork process-info-listpids)
(allow process-info* signal mach-priv-task-port (target same-sandbox))
; No sandbox may run a setuid program, and ps is one. Closing a terminal and ending a command need it.
(allow process-exec (literal "/bin/ps") (with no-sandbox))
(allow sysctl-read)
(allow sysctl-write (sysctl-name "kern.tcsm_enable"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow user-preference-read (preference-domain "kCFPreferencesAnyApplication"))
(allow system-socket (socket-domain AF_UNIX))
(allow mach-lookup ${SERVICES.map((name) => `(global-name "com.apple.${name}")`).join(' ')})

(allow file-read* (literal "/") (literal "/dev") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
; Only the terminals that it has made itself.
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl
  (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow file-read-metadata (regex #"^/dev/ttys[0-9]+$"))

; Shells and scripts name /tmp outright. Not its folders, which hold the sockets of ssh-agent and tmux.
(allow file-read* file-write* (require-all (regex #"^/private(/var)?/tmp/[^/]+$") (vnode-type REGULAR-FILE)))
(allow file-write-data (literal "/private/tmp") (literal "/private/var/tmp"))`;

/** The arguments of sandbox-exec, up to the command. Paths go as parameters, so that no name can be read as a rule. */
export function seatbeltArguments(reach: Reach): string[] {
  const { readable, writable, settings, userFolderSuffix, closedPorts } = reach;
  const paths: string[] = [];
  const parameter = (location: string) => `(param "P${paths.push(location) - 1}")`;
  const below = (locations: readonly string[]) =>
    locations.map((one) => `(subpath ${parameter(one)})`).join(' ');
  const roots = writable.map(parameter);
  const own = (filter: (root: string) => string) => roots.map(filter).join(' ');
  const closed = (end: string) =>
    Object.entries(closedPorts)
      .flatMap(([protocol, ports]) => ports.map((port) => `(${end} ${protocol} "localhost:${port}")`))
      .join(' ');

  const profile = `${BASICS}
(allow file-read* (regex #"${SETTINGS}") ${below([...SYSTEM_FOLDERS, ...readable])})
(deny file-read* (regex #"^/.*/(etc/npmrc|etc/gemrc|[.]condarc)$") ${below(DATA_IN_SYSTEM)})
(allow file-read* ${below([settings])})
(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
(allow file-read* file-write* ${own((root) => `(subpath ${root})`)}
  (regex #"^/private/var/folders/[^/]+/[^/]+/[0CT]/${userFolderSuffix}(/|$)"))
; The service goes by these names, so none may become a link.
(deny file-write-unlink file-write-flags ${own((root) => `(literal ${root})`)})

(allow network-bind network-inbound (local ip "*:*") ${own((root) => `(local unix-socket (subpath ${root}))`)})
(allow network-outbound (remote ip "localhost:*") ${own((root) => `(remote unix-socket (subpath ${root}))`)})
(deny network-outbound ${closed('remote')})
(deny network-bind ${closed('local')})
`;
  return [...paths.flatMap((location, index) => ['-D', `P${index}=${location}`]), '-p', profile];
}
