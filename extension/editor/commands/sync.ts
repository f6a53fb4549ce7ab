import * as vscode from 'vscode';
import type { SandboxInfo } from '../../client/api';
import { count } from '../../sandbox/text';
import { flash, notify } from '../messages';
import { plain } from '../plain-text';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { offerToEndHalt, warnOfFailures } from '../sync-alerts';
import { localUri, sandboxUri } from '../workspace';
import type { Commands } from './command';
import { pick, pickSandbox } from './pick';

export function syncCommands(connection: ServiceConnection): Commands {
  const suits = (sandbox: SandboxInfo) => sandbox.sync !== undefined && isUsable(sandbox);

  return {
    async sync(argument) {
      const { name } = await pickSandbox(connection, argument, { purpose: 'sync', suits });
      const report = await connection.run(`Syncing ${name}`, (service, task) =>
        service.sync(name, undefined, task),
      );
      if (report.halt) return offerToEndHalt(connection, name, report.halt);
      warnOfFailures(name, report);
      flash(`Synced ${name}: ${report.toSandbox} sent, ${report.toLocal} received.`);
    },

    async showSkipped(argument) {
      const { name, sync } = await pickSandbox(connection, argument, {
        purpose: 'list skipped files of',
        suits,
      });
      const { skipped } = await (await connection.client()).call.changes(name);
      if (!sync || skipped.length === 0) return notify('info', `Sync with ${name} has skipped nothing.`);
      const items = skipped.map(({ path, side, reason }) => ({
        label: plain(path),
        description: side === 'local' ? 'on this computer' : 'in the sandbox',
        detail: plain(reason),
        uri: side === 'local' ? localUri(sync.folder, path) : sandboxUri(name, path),
      }));
      const { uri } = await pick(
        items,
        `${count(skipped.length, 'file')} that sync with ${name} has skipped`,
      );
      await vscode.commands.executeCommand('vscode.open', uri);
    },
  };
}
