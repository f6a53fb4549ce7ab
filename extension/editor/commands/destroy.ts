import type { DestroyRequest, DestroyResult, Loss, SandboxInfo } from '../../client/api';
import { isSavable } from '../../client/losses';
import { cancelled, hasCode, messageOf } from '../../sandbox/errors';
import { count } from '../../sandbox/text';
import { confirm, flash, notify } from '../messages';
import { excerpt } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { askForNewFolder, reportSaved } from './export';

const SAVE = 'Save, Then Destroy…';
const DETACH = 'Detach';

/**
 * Shows what would be lost, offers to save it, and asks again whenever there turns out to be more. With `agreed`, it
 * asks only if work would be lost.
 */
export async function destroySandbox(
  connection: ServiceConnection,
  sandbox: SandboxInfo,
  { agreed = false } = {},
): Promise<void> {
  const { name, identity, adopted } = sandbox;
  const destroy = (request: DestroyRequest) =>
    connection.run(`Destroying ${name}`, (service, task) =>
      service.destroy(name, { identity, ...request }, task),
    );
  const deleteAdopted = adopted && (await wantsAdoptedDeleted(sandbox));

  let result: DestroyResult;
  try {
    const detaches = adopted && !deleteAdopted;
    result =
      detaches || agreed
        ? await destroy({ deleteAdopted })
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
  const named = losses.filter((loss) => !loss.blocking);
  const question = again ? `There is now more to lose in ${name}. Destroy it?` : `Destroy ${name}?`;
  const details = [
    blocking.length > 0 ? 'This would be lost:' : 'No unsaved work was found.',
    ...[...blocking, ...named].flatMap(({ summary, items }) => ['', summary, ...excerpt(items, 4)]),
    ...(sync ? ['', 'Your local folder stays as it is.'] : []),
  ];
  const saving = losses.some(isSavable) ? [SAVE] : [];
  const buttons = blocking.length > 0 ? [...saving, 'Destroy Anyway'] : ['Destroy', ...saving];
  const choice = await confirm(question, details, ...buttons);
  if (!choice) throw cancelled();
  if (choice === SAVE) await save(connection, sandbox, losses);
}

async function save(connection: ServiceConnection, sandbox: SandboxInfo, losses: Loss[]): Promise<void> {
  const { name } = sandbox;
  const destination = await askForNewFolder(sandbox);
  const result = await connection.run(`Saving files of ${name}`, (service, task) =>
    service.saveLosses(name, destination, losses, task),
  );
  reportSaved(destination, result);
  if (result.failed.length === 0) return;
  const details = excerpt(result.failed.map(({ path, reason }) => `${path}: ${reason}`));
  const question = `${count(result.failed.length, 'file')} could not be saved. Destroy ${name}?`;
  if (!(await confirm(question, details, 'Destroy Anyway'))) throw cancelled();
}
