// Why a sandbox cannot be isolated, and what to do about it.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

export interface Obstacle {
  /** Completes "It is not isolated: …". */
  obstacle: string;
  remedy: string;
  /** Finding it took a whole start, which only `doctor` repeats. */
  isLasting?: boolean;
}

const INSTALL =
  'Install the package "bubblewrap" with your package manager (apt, dnf, pacman, zypper or apk).';

export const NO_ISOLATOR: Obstacle = {
  obstacle: 'isolation needs Linux or macOS',
  remedy: 'Use the container or v86 provider. On Windows, Sandpiper can also run inside WSL 2.',
};
export const NOT_INSTALLED: Obstacle = { obstacle: 'bubblewrap is not installed', remedy: INSTALL };
export const TURNED_OFF: Obstacle = {
  obstacle: 'isolation is turned off',
  remedy: 'Turn on sandpiper.local.isolate, or leave out "-o isolate=false".',
};

export function leak(what: string): Obstacle {
  return {
    obstacle: `bubblewrap did not keep a sandbox from ${what}`,
    remedy:
      'Check that the "bwrap" on your PATH is your system\'s own, and that Sandpiper\'s data folder is not inside ' +
      '/usr or a toolchain. Then run "sandpiper service stop".',
  };
}

/** `failure` completes "Seatbelt …". */
export function seatbeltFailure(failure: string): Obstacle {
  return {
    obstacle: `Seatbelt ${failure}`,
    remedy:
      'It cannot work if the service was started from inside another sandbox: run "sandpiper service stop" in an ' +
      'ordinary terminal, and try again. Or use the container or v86 provider.',
    isLasting: true,
  };
}

/** Ubuntu's profile names /usr/bin/bwrap, so the system's package is needed too. */
const APPARMOR_REMEDY =
  'Run: sudo apt install bubblewrap apparmor-profiles && ' +
  'sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && ' +
  'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict';

const CONTAINER_REMEDY =
  'Start the container with "--security-opt seccomp=unconfined --security-opt apparmor=unconfined ' +
  '--security-opt systempaths=unconfined" (Podman: "--security-opt unmask=ALL"), which weakens the container ' +
  'itself. Or use the v86 provider.';

const sysctlRemedy = (assignment: string) =>
  `Run: echo ${assignment} | sudo tee /etc/sysctl.d/60-user-namespaces.conf && sudo sysctl --system`;

function setting(root: string, file: string): string | undefined {
  try {
    return readFileSync(path.join(root, file), 'utf8').trim();
  } catch {
    return undefined;
  }
}

const isRestricted = (root: string) =>
  setting(root, 'proc/sys/kernel/apparmor_restrict_unprivileged_userns') === '1';

/**
 * Ubuntu 24.04 gives VS Code a profile that allows user namespaces, and a service that VS Code starts inherits it.
 * Returns a warning if bubblewrap works only for that reason.
 */
export function borrowedPermission(root: string): string[] {
  const [, profile] = /^(.+) \(\w+\)$/.exec(setting(root, 'proc/self/attr/current') ?? '') ?? [];
  const hasOwn = ['bwrap-userns-restrict', 'bwrap'].some((name) =>
    existsSync(path.join(root, 'etc/apparmor.d', name)),
  );
  if (!profile || hasOwn || !isRestricted(root)) return [];
  return [
    `AppArmor allows bubblewrap only because the service was started under the profile "${profile}". One that is ` +
      `started from an ordinary terminal cannot isolate, until bubblewrap has its own profile. ${APPARMOR_REMEDY}`,
  ];
}

/** `complaint` is what bubblewrap said. `root` is where this system's files are. */
export function diagnose(complaint: string, root: string): Obstacle {
  const sysctl = (name: string) => setting(root, path.join('proc/sys', ...name.split('.')));
  const failure = `bubblewrap cannot run here (${complaint || 'it gave no reason'})`;
  if (!/namespace|permi(ssion|tted)|[ug]id map/i.test(complaint))
    return { obstacle: failure, remedy: INSTALL };

  for (const [name, working] of [
    ['user.max_user_namespaces', 15_000],
    ['kernel.unprivileged_userns_clone', 1],
  ] as const) {
    if (sysctl(name) !== '0') continue;
    const obstacle = `this system forbids the user namespaces that bubblewrap needs (${name} is 0)`;
    return { obstacle, remedy: sysctlRemedy(`${name}=${working}`) };
  }
  if (['.dockerenv', 'run/.containerenv'].some((marker) => existsSync(path.join(root, marker)))) {
    return {
      obstacle: `this container forbids what bubblewrap needs (${complaint})`,
      remedy: CONTAINER_REMEDY,
    };
  }
  if (isRestricted(root)) {
    const obstacle =
      'AppArmor forbids the user namespaces that bubblewrap needs, unless VS Code starts the service';
    return { obstacle, remedy: APPARMOR_REMEDY };
  }
  return {
    obstacle: failure,
    remedy: 'Ask your administrator to allow unprivileged user namespaces, or use the v86 provider.',
  };
}
