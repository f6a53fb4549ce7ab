// Real file systems of other platforms, in an image that FUSE mounts.
import { execFileSync } from 'node:child_process';
import { mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from './folders';

const NTFS = ['mkntfs', '--force', '--quick', '--quiet'];
const DISKS = {
  exFAT: { format: ['mkfs.exfat'], type: 'exfat-fuse', options: 'loop' },
  NTFS: { format: NTFS, type: 'ntfs-3g', options: 'loop,windows_names' },
  'NTFS that shows no execute bit': {
    format: NTFS,
    type: 'ntfs-3g',
    options: 'loop,windows_names,fmask=111',
  },
  'NTFS that ignores case': { format: NTFS, type: 'lowntfs-3g', options: 'loop,windows_names,ignore_case' },
};

export type DiskKind = keyof typeof DISKS;

/** Only root may mount an image. */
function asRoot(...argv: string[]) {
  const [program, ...args] = process.getuid() === 0 ? argv : ['sudo', '-n', ...argv];
  execFileSync(program, args, { stdio: 'pipe' });
}

/** A project's folder on an empty disk, which is unmounted when the test ends. */
export function foreignDisk(kind: DiskKind) {
  const { format, type, options } = DISKS[kind];
  const [image, mountPoint] = [path.join(temporaryFolder(), 'image'), temporaryFolder()];
  writeFileSync(image, '');
  truncateSync(image, 64 * 2 ** 20);
  asRoot(...format, image);
  const owner = `uid=${process.getuid()},gid=${process.getgid()}`;
  const mount = () => asRoot('mount', '-t', type, '-o', `${options},${owner}`, image, mountPoint);
  mount();
  onTestFinished(() => asRoot('umount', '--lazy', mountPoint));
  const folder = path.join(mountPoint, 'project');
  mkdirSync(folder);
  return {
    folder,
    /** As when a memory stick is pulled and put back. */
    remount() {
      asRoot('umount', mountPoint);
      mount();
    },
  };
}
