import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import * as vscode from 'vscode';
import type { DestroyRequest, DestroyResult, Loss, SandboxInfo } from '../../client/api';
import { cancelled, hasCode, messageOf } from '../../sandbox/errors';
import { count } from '../../sandbox/text';
import { lossLines } from '../describe';
import { confirm, flash, notify } from '../messages';
import { excerpt } from '../plain-text';
import type { ServiceConnection } from '../service-connection';

const SAVE = 'Save, Then Destroy…';
const DETACH = 'Detach';

/** Shows what would be lost, offers to save it, and asks again whenever there turns out to be more. */
export async function destroySandbox(connection: ServiceConnection, sandbox: SandboxInfo): Promise<void> {
  const { name, identity, adopted } = sandbox;
  const destroy = (request: DestroyRequest) =>
    connection.run(`Destroying ${name}`, (service, task) =>
      service.destroy(name, { identity, ...request }, task),
    );
  const deleteAdopted = adopted && (await wantsAdoptedDeleted(sandbox));

  let result: DestroyResult;
  try {
    const detaches = adopted && !deleteAdopted;
    result = detaches
      ? await destroy({})
      : {
          outcome: 'would-lose',
          ...(await connection.run(`Checking ${name} for unsaved work`, (service, task) =>
            service.losses(name, task),
          )),
        };
    for (let again = false; result.outcome === 'would-lose'; again = true) {
      await confirmLosses(connection, sandbox, result.losses, again);
      result = await destroy({ accepted: result.losses, deleteAdopted });
    }
  } catch (error) {
    if (!hasCode(error, 'unavailable', 'needs-key', 'damaged')) throw error;
    const risk =
      'Forcing it discards whatever is only there. If it cannot be deleted now, it may live on, and Sandpiper goes on trying.';
    if (
      !(await confirm(
        `${name} cannot be checked for unsaved work.`,
        [messageOf(error), '', risk],
        'Force Destroy',
      ))
    )
      return;
    result = await destroy({ force: true, deleteAdopted });
  }

  if ('warning' in result && result.warning) notify('warning', result.warning);
  else flash(result.outcome === 'detached' ? `Detached ${name}.` : `Destroyed ${name}.`);
}

async function wantsAdoptedDeleted({ name, provider }: SandboxInfo): Promise<boolean> {
  const details = [
    `Sandpiper did not create it. Detaching forgets it here, and leaves it as it is in ${provider}.`,
  ];
  const choice = await confirm(`Detach ${name}, or destroy it?`, details, DETACH, 'Destroy…');
  if (!choice) throw cancelled();
  return choice !== DETACH;
}

async function confirmLosses(
  connection: ServiceConnection,
  sandbox: SandboxInfo,
  losses: Loss[],
  again: boolean,
): Promise<void> {
  const { name, sync } = sandbox;
  const blocking = losses.filter((loss) => loss.blocking);
  const files = blocking.flatMap(({ kind, items }) =>
    kind === 'programs' || kind === 'unknown' ? [] : items,
  );
  const question = again ? `There is now more to lose in ${name}. Destroy it?` : `Destroy ${name}?`;
  const details = [
    blocking.length > 0 ? 'This would be lost:' : 'No unsaved work would be lost.',
    ...(losses.length > 0 ? ['', ...lossLines(losses)] : []),
    ...(sync ? ['', 'Your local folder stays as it is.'] : []),
  ];
  const buttons = [...(files.length > 0 ? [SAVE] : []), blocking.length > 0 ? 'Destroy Anyway' : 'Destroy'];
  const choice = await confirm(question, details, ...buttons);
  if (!choice) throw cancelled();
  if (choice === SAVE) await save(connection, sandbox, files);
}

async function save(
  connection: ServiceConnection,
  { name, sync }: SandboxInfo,
  paths: string[],
): Promise<void> {
  const destination = await vscode.window.showSaveDialog({
    title: 'A new folder for the files',
    saveLabel: 'Save',
    defaultUri: vscode.Uri.file(
      freePath(path.join(sync ? path.dirname(sync.folder) : homedir(), `${name}-saved`)),
    ),
  });
  if (!destination) throw cancelled();
  const { files, ...left } = await connection.run(`Saving files of ${name}`, (service, task) =>
    service.exportFiles(name, destination.fsPath, paths, task),
  );
  notify('info', `Saved ${count(files, 'file')} in ${destination.fsPath}.`);
  const skipped = [...left.failed, ...left.skipped];
  if (skipped.length === 0) return;
  const details = excerpt(skipped.map(({ path, reason }) => `${path}: ${reason}`));
  const question = `${count(skipped.length, 'file')} could not be saved. Destroy ${name}?`;
  if (!(await confirm(question, details, 'Destroy Anyway'))) throw cancelled();
}

function freePath(wanted: string): string {
  let candidate = wanted;
  for (let number = 2; existsSync(candidate); number++) candidate = `${wanted}-${number}`;
  return candidate;
}
