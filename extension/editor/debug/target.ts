import type * as vscode from 'vscode';
import { captureOutput } from '../../client/capture';
import type { ServiceClient } from '../../client/service-client';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import type { Booter } from '../booter';
import { flash } from '../messages';
import type { ServiceConnection } from '../service-connection';
import { warnOfFailures } from '../sync-alerts';
import { localUri, MOUNT_SCHEME } from '../workspace';
import { PathMap } from './path-map';

/** The sandbox that a session debugs in. */
export interface Target {
  connection: ServiceConnection;
  client: ServiceClient;
  name: string;
  posix: boolean;
  paths: PathMap;
}

/** Finds or boots the sandbox, wakes it, and syncs. */
export async function prepareTarget(
  connection: ServiceConnection,
  booter: Booter,
  folder: vscode.WorkspaceFolder | undefined,
  named: string | undefined,
): Promise<Target> {
  if (named === undefined && (!folder || folder.uri.scheme === MOUNT_SCHEME))
    throw new SandpiperError('usage', 'Debugging in a sandbox needs a folder of this computer. Open one.');
  const name = named ?? (await booter.sandboxFor(folder, 'person', flash));
  const report = await connection.run(`Syncing ${name}`, (service, task) =>
    service.sync(name, undefined, task),
  );
  warnOfFailures(name, report);
  const { root, sync, posix = true } = connection.sandbox(name) ?? {};
  if (root === undefined || !sync)
    throw new SandpiperError('unavailable', `${name} stopped before debugging began. Try again.`);
  const paths = new PathMap(localUri(sync.folder).fsPath, root);
  return { connection, client: await connection.client(), name, posix, paths };
}

/** Runs a short command. It is cut off once it has printed more than `limitBytes`. */
export async function capture(
  { client, name }: Target,
  argv: string[],
  limitBytes: number,
  signal: AbortSignal,
) {
  const { stdout, stderr, ...result } = await captureOutput(client, { name, argv }, { limitBytes, signal });
  if (signal.aborted) throw cancelled();
  return { ...result, stdout: stdout.toString(), stderr: stderr.toString() };
}
