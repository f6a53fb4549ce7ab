// Why bubblewrap does not run, and what to do about it.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

export interface Obstacle {
  /** Completes "It is not isolated: …". */
  obstacle: string;
  remedy: string;
}

const INSTALL =
  'Install the package "bubblewrap" with your package manager (apt, dnf, pacman, zypper or apk).';

export const NOT_LINUX: Obstacle = {
  obstacle: 'isolation needs Linux',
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

/** `complaint` is what bubblewrap said. `root` is where this system's files are. */
export function diagnose(complaint: string, root = '/'): Obstacle {
  const sysctl = (name: string) => {
    const file = path.join(root, 'proc/sys', ...name.split('.'));
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
  };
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
  if (sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const obstacle = 'AppArmor forbids the user namespaces that bubblewrap needs';
    return { obstacle, remedy: APPARMOR_REMEDY };
  }
  return {
    obstacle: failure,
    remedy: 'Ask your administrator to allow unprivileged user namespaces, or use the v86 provider.',
  };
}
