import * as vscode from 'vscode';
import type { SandboxInfo } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import { checkName } from '../../sandbox/names';
import { count } from '../../sandbox/text';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { confirm, flash, notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import { pickCapable } from './capable';

export function checkpointCommands(connection: ServiceConnection): Commands {
  return {
    async checkpoint(argument) {
      const { name, checkpoints } = await pickCapable(
        connection,
        argument,
        'checkpoint',
        'save a checkpoint of',
      );
      const label = await askForName(
        `Checkpoint of ${name}`,
        'checkpoint ',
        checkpoints.map((one) => one.label),
      );
      await connection.run(`Saving a checkpoint of ${name}`, (service, task) =>
        service.checkpoint(name, label, task),
      );
      flash(`Saved "${label}"`);
    },

    async rollback(argument) {
      const sandbox = await pickCapable(connection, argument, 'checkpoint', 'roll back');
      const { name } = sandbox;
      const label = labelOf(argument) ?? (await pickCheckpoint(sandbox));
      const details = [
        'Its files and programs return to that moment. What exists only in the sandbox and is newer is lost.',
      ];
      if (sandbox.sync)
        details.push('Your folder stays as it is, and you choose which side to keep afterwards.');
      if (!(await confirm(`Roll ${name} back to "${label}"?`, details, 'Roll Back'))) return;

      const report = await connection.run(`Rolling ${name} back`, (service, task) =>
        service.rollback(name, label, task),
      );
      if (!report?.pending.length) return flash(`Rolled back to "${label}"`);
      const decisions = report.pending.map(({ path, version }) => ({ path, version }));
      notify(
        'info',
        `${name} now differs from your folder in ${count(decisions.length, 'file')}. Which side should be kept?`,
        {
          'Keep My Folder': () =>
            connection.run(`Updating ${name}`, (service) => service.decide(name, 'local', decisions)),
          'Choose for Each': () => vscode.commands.executeCommand('sandpiper.showChanges', name),
        },
      );
    },

    async removeCheckpoint(node) {
      if (!isNode(node) || node.kind !== 'checkpoint') return;
      const { sandbox, checkpoint } = node;
      if (
        !(await confirm(
          `Delete the checkpoint "${checkpoint.label}"?`,
          ['The sandbox stays as it is.'],
          'Delete',
        ))
      )
        return;
      await connection.run('Deleting the checkpoint', (service) =>
        service.removeCheckpoint(sandbox.name, checkpoint.label),
      );
    },

    async fork(argument) {
      const { name } = await pickCapable(connection, argument, 'checkpoint', 'fork');
      const copy = await askForName(
        `Name of the copy of ${name}`,
        `${name}-fork-`,
        connection.sandboxes.map((one) => one.name),
        checkName,
      );
      await connection.run(`Forking ${name}`, (service, task) =>
        service.fork(name, copy, labelOf(argument), task),
      );
      notify('info', `${copy} is a copy of ${name}, with no synced folder.`, {
        'Open Terminal': () => vscode.commands.executeCommand('sandpiper.openTerminal', copy),
      });
    },
  };
}

function labelOf(argument: unknown): string | undefined {
  return isNode(argument) && argument.kind === 'checkpoint' ? argument.checkpoint.label : undefined;
}

async function pickCheckpoint({ name, checkpoints }: SandboxInfo): Promise<string> {
  if (checkpoints.length === 0)
    throw new SandpiperError('not-found', `${name} has no checkpoint. Use Save Checkpoint first.`);
  const rows = checkpoints.toReversed().map((checkpoint) => ({
    label: plain(checkpoint.label),
    description: new Date(checkpoint.createdAt).toLocaleString(),
    checkpoint,
  }));
  return (await pick(rows, 'The checkpoint to return to')).checkpoint.label;
}

/** Suggests the prefix with the first free number, so that Enter is enough. */
async function askForName(
  title: string,
  prefix: string,
  taken: string[],
  check?: (text: string) => void,
): Promise<string> {
  let number = 1;
  while (taken.includes(prefix + number)) number++;
  return askChecked({
    title,
    value: prefix + number,
    check(text) {
      if (taken.includes(text)) throw new SandpiperError('usage', 'That is taken.');
      check?.(text);
    },
  });
}
