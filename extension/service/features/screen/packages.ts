// The packages that a screen needs, and whether Sandpiper can install them.
import type { MissingPrograms } from '../../../client/screen';
import { listed } from '../../../sandbox/text';
import type { SandboxSession } from '../../contract/session';

const MANAGERS = [
  {
    program: 'apt-get',
    packages: ['tigervnc-standalone-server', 'openbox'],
    prepare: 'export DEBIAN_FRONTEND=noninteractive; apt-get update',
    install: 'apt-get install -y --no-install-recommends',
  },
  {
    program: 'dnf',
    packages: ['tigervnc-server-minimal', 'perl-interpreter', 'openbox'],
    install: 'dnf install -y',
  },
  { program: 'apk', packages: ['tigervnc', 'perl', 'openbox'], install: 'apk add' },
  { program: 'pacman', packages: ['tigervnc', 'perl', 'openbox'], install: 'pacman -S --needed --noconfirm' },
];

/** OWN-SYSTEM MANAGER…. On somebody's own computer, even asking sudo would be logged. */
const LOOK = `
own=$1; shift
[ -d /proc/self ] || echo system=other
for manager do command -v "$manager" >/dev/null && echo "manager=$manager"; done
if ! $own; then :
elif [ "$(id -u)" = 0 ]; then [ -w /usr ] && echo installs=root
else sudo -n test -w /usr 2>/dev/null && echo installs=sudo
fi`;

export interface Remedy extends MissingPrograms {
  /** Runs as the sandbox's user. */
  script?: string;
}

export function notLinux(name: string): string {
  return `A screen needs Linux, which ${name} is not. Use v86 or a container.`;
}

/** Only a system that is the sandbox's own is ever changed: not this computer, and not an SSH host. */
export async function findRemedy(session: SandboxSession, name: string, ownSystem: boolean): Promise<Remedy> {
  const programs = MANAGERS.map(({ program }) => program);
  const { stdout } = await session.control(['sh', '-c', LOOK, 'sh', `${ownSystem}`, ...programs]);
  const said = stdout.toString('latin1', 0, 8192).split('\n');
  if (said.includes('system=other')) return { message: notLinux(name) };
  const manager = MANAGERS.find(({ program }) => said.includes(`manager=${program}`));
  if (!manager) {
    const needs = "TigerVNC's Xvnc, xkbcomp, Perl and Openbox";
    return { message: `A screen needs ${needs}. Install them in ${name}, or use an image that has them.` };
  }

  const { packages, prepare = ':', install } = manager;
  const command = `${install} ${packages.join(' ')}`;
  const needs = `A screen needs the packages ${listed(packages)}, which ${name} lacks.`;
  const asRoot = ownSystem && said.includes('installs=root');
  if (!asRoot && !(ownSystem && said.includes('installs=sudo')))
    return { message: `${needs} As root on the computer or in the image that it runs on, run: ${command}` };
  const script = `${asRoot ? '' : 'sudo -n -E '}sh -c '${prepare}; ${command}'`;
  return { message: needs, installs: packages, script };
}
