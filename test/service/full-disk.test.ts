import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { DIST } from '../support/cli';
import { temporaryFolder } from '../support/folders';

const PRELUDE = `
sandpiper() { "$NODE" "$CLI" "$@"; }
fill() { cat /dev/zero >> "$1" 2>/dev/null || true; }
stop() { sandpiper service stop >/dev/null; }
# Whether the log was saved before the disk filled is chance, so each file's size is set here.
spareOnly() (
  cd "$SANDPIPER_HOME"
  for file in run/reserve run/claim-1.json service.log; do [ $file = "$1" ] || : > $file; done
  [ -z "$1" ] || [ -s "$1" ] || echo text > "$1"
  fill "$big"
)
sandpiper boot --provider local -o isolate=false --name box >/dev/null 2>&1
sandpiper exec box -- sh -c 'cat /dev/zero > ~/big' 2>/dev/null || true
big=$(find "$SANDPIPER_HOME" -name big)
[ "$(stat -f -c %a "$SANDPIPER_HOME")" = 0 ]`;

/** Runs a script once a sandbox has filled the state folder: a small disk, which ends with all its processes. */
async function onFullDisk(script: string) {
  const home = temporaryFolder();
  const disk = ['--size', String(40 * 2 ** 20), '--tmpfs', home];
  const namespace = [
    '--dev-bind',
    '/',
    '/',
    '--unshare-pid',
    '--die-with-parent',
    '--proc',
    '/proc',
    ...disk,
  ];
  const env = {
    ...process.env,
    SANDPIPER_HOME: home,
    NODE: process.execPath,
    CLI: path.join(DIST, 'cli.js'),
  };
  const argv = [...namespace, 'sh', '-ec', `${PRELUDE}\n${script}\nls "$SANDPIPER_HOME/sandboxes"`];
  return (await promisify(execFile)('bwrap', argv, { env, cwd: temporaryFolder() })).stdout;
}

test.each([
  ['with --force', 'sandpiper destroy box --force'],
  ['without --force, where no work is lost', 'mv "$big" "${big%big}.cache"; sandpiper destroy box --yes'],
  [
    'by a new service',
    'stop; fill "$big"; sandpiper ls >/dev/null; stop; fill "$big"; sandpiper destroy box --force',
  ],
  ...['run/reserve', 'run/claim-1.json', 'service.log'].map((file) => [
    `by the first service of a new version, which has no room for its copy and only ${file} to give up`,
    `stop; rm -r "$SANDPIPER_HOME"/bundles/*; spareOnly ${file}; sandpiper destroy box --force`,
  ]),
])('a sandbox that has filled the disk is destroyed %s', async (_, script) => {
  expect(await onFullDisk(`${script}\nsandpiper destroy box --yes`)).toMatch(
    /^Destroyed box\n.*gone already\n$/,
  );
});

test('on a full disk, a destroy still suspends, lists and continues what runs', async () => {
  const script = `sandpiper exec box -- sh -c 'sleep 600 >/dev/null 2>&1 &'
    ! sandpiper destroy box --yes 2>&1
    cat /proc/[0-9]*/stat 2>/dev/null | grep -o '(sleep) .'`;
  expect(await onFullDisk(script)).toMatch(/1 program running[^]*\(sleep\) S\n/);
});

test('a service that has no room at all to start says so', async () => {
  const script = 'stop; spareOnly ""; ! sandpiper ls 2>&1';
  expect(await onFullDisk(script)).toMatch(/could not start. The disk that holds .* is full/);
});
