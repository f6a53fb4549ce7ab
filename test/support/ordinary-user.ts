// Runs the product as an account without privileges: the tester's own, or "nobody" if the tests run as root.
import {
  chmodSync,
  copyFileSync,
  cpSync,
  lchownSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
} from 'node:fs';
import path from 'node:path';
import { DIST, Sandpiper } from './cli';
import { temporaryFolder } from './folders';

const IS_ROOT = process.getuid?.() === 0;
const NOBODY = 65_534;

/** Rootless Podman needs a range of ids, which "nobody" has only in this private view of /etc. */
const AS_NOBODY = `
root=$1 program=$3
[ "$program" != "$2" ] || program=$root/node
shift 3
mount --bind "$root/ids" /etc/subuid && mount --bind "$root/ids" /etc/subgid &&
exec setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups "$program" "$@"`;

export function ordinaryUser() {
  if (!IS_ROOT)
    return { uid: process.getuid?.(), own: () => undefined, sandpiper: Sandpiper.forTest, wrapper: [] };

  // Root's checkout, and its Node, may lie where nobody else can go.
  const root = temporaryFolder({ ids: 'nobody:200000:65536\n' });
  chmodSync(root, 0o755);
  share(process.execPath, path.join(root, 'node'));
  for (const name of ['dist', 'node_modules/@lydell']) {
    const filter = (from, to) => !lstatSync(from).isFile() || share(from, to);
    cpSync(path.join(DIST, '..', name), path.join(root, name), { recursive: true, filter });
  }
  const wrapper = ['unshare', '--mount', 'sh', '-c', AS_NOBODY, 'sh', root, process.execPath];
  return {
    uid: NOBODY,
    own,
    wrapper,
    sandpiper(env = {}) {
      const HOME = temporaryFolder();
      const variables = { HOME, USER: 'nobody', PATH: '/usr/local/bin:/usr/bin:/bin', ...env };
      const sandpiper = Sandpiper.forTest(variables, path.join(root, 'dist'));
      sandpiper.wrapper = wrapper;
      own(HOME, sandpiper.home);
      return sandpiper;
    },
  };
}

function share(from: string, to: string) {
  mkdirSync(path.dirname(to), { recursive: true });
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to); // A link cannot cross disks.
  }
  return false;
}

/** A file with a second name is shared with other tests, and is only read. */
function own(...folders: string[]) {
  for (const folder of folders) {
    for (const name of ['', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })]) {
      const stats = lstatSync(path.join(folder, name));
      if (!stats.isFile() || stats.nlink === 1) lchownSync(path.join(folder, name), NOBODY, NOBODY);
    }
  }
}
