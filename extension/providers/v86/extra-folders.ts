import { runPiped } from '../../sandbox/piped';
import type { FolderPlace, Sandbox } from '../../sandbox/provider';

/** Templates leave out what is in /var/tmp. */
const COPIES = '/var/tmp/.sandpiper-folders';

const SHOW_READ_ONLY = `
mkdir -p "$1" "$2" || exit
grep -q " $2 " /proc/mounts || { busybox mount --bind "$1" "$2" && busybox mount -o remount,bind,ro "$2"; }`;

export async function placeFolder(sandbox: Sandbox, name: string, signal: AbortSignal): Promise<FolderPlace> {
  const root = `${COPIES}/${name}`;
  const argv = ['/bin/sh', '-c', SHOW_READ_ONLY, 'sh', root, `/${name}`];
  await runPiped(sandbox, { argv, purpose: `make /${name}`, signal });
  return { root };
}
