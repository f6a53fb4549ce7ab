// Writes many files of one disk to it for about the price of one. Node has no call for that.
import { execFile } from 'node:child_process';
import { open } from 'node:fs/promises';

/** From here on, starting a program is cheaper than flushing each entry. */
const MANY = 64;

/** Passes over what has gone, is no file or folder, or is closed to us, as a flush of each would. */
const FSYNC_EACH = String.raw`
while (<STDIN>) {
  chomp;
  lstat and (-f _ or -d _) or next;
  my $entry;
  unless (sysopen $entry, $_, O_RDONLY | O_NOFOLLOW | O_NONBLOCK) { $!{ENOENT} or $!{EACCES} or exit 1; next }
  $entry->sync or $!{EINVAL} or exit 1;
}`;

/** `paths` are relative to `root`. False if nothing was achieved, and the caller must flush each. */
export async function flushInBulk(
  root: string,
  paths: readonly string[],
  platform = process.platform,
): Promise<boolean> {
  if (paths.length < MANY) return false;
  if (platform === 'linux') return succeeds('/bin/sync', ['-f', '--', root], '');
  if (platform !== 'darwin') return false;
  // Node's only flush there is F_FULLFSYNC, which empties the drive's whole cache, and sync(8) does not wait. So Perl
  // hands each file to the drive with a plain fsync, and one F_FULLFSYNC then covers them all.
  const list = paths.map((path) => `${root}/${path}\0`).join('');
  if (!(await succeeds('/usr/bin/perl', ['-0', '-MFcntl', '-MIO::File', '-e', FSYNC_EACH], list)))
    return false;
  return open(root, 'r')
    .then((handle) => handle.sync().finally(() => handle.close()))
    .then(
      () => true,
      () => false,
    );
}

function succeeds(program: string, args: string[], input: string): Promise<boolean> {
  return new Promise((resolve) => {
    const { stdin } = execFile(program, args, { env: {} }, (error) => resolve(!error));
    stdin?.on('error', () => undefined).end(input);
  });
}
