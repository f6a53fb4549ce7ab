// The product on a system that allows less than the one that runs the tests. Neither changes this system.
import { chmodSync, chownSync, cpSync, rmSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { DIST, Sandpiper } from './cli';
import { copyInstallation } from './installation';

const NOBODY = 65534;

/**
 * One for which every bubblewrap is forbidden, the shipped one too. Its service runs without privileges in a user
 * namespace whose own user.max_user_namespaces is 0. Start the service with a command, before any `connect`.
 */
export function withBubblewrapForbidden(env?: Record<string, string>) {
  const sandpiper = Sandpiper.forTest(env);
  const forbid = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"';
  sandpiper.wrapper = [
    ...['unshare', '--map-user=1000', '--map-group=1000', '--keep-caps', 'sh', '-c', forbid, 'sh'],
    ...['setpriv', '--inh-caps=-all', '--ambient-caps=-all'],
  ];
  return sandpiper;
}

/** One that does not run as root, even if the tests do. */
export function asOrdinaryUser() {
  if (process.getuid() !== 0) return Sandpiper.forTest();
  // Root's checkout, and its Node, may be in a folder that nobody else can enter.
  const { root, dist } = copyInstallation({ id: 'ordinary' });
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  rmSync(path.join(root, 'node_modules'));
  cpSync(path.join(DIST, '../node_modules/@lydell'), path.join(root, 'node_modules/@lydell'), {
    recursive: true,
  });
  cpSync(process.execPath, path.join(root, 'node'));
  chmodSync(root, 0o755);

  const sandpiper = Sandpiper.forTest({ PATH: '/usr/local/bin:/usr/bin:/bin', HOME: '/nonexistent' }, dist);
  chownSync(sandpiper.home, NOBODY, NOBODY);
  sandpiper.wrapper = [
    ...['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'],
    ...['sh', '-c', 'shift; exec "$0" "$@"', path.join(root, 'node')],
  ];
  return sandpiper;
}
