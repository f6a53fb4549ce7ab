import type { Mounts } from '../files/mounts';
import type { Logs } from '../logs';
import { confirm } from '../messages';
import { canPause, canResume, isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import type { Commands } from './command';
import { destroySandbox } from './destroy';
import { namedSandbox, pick, pickSandbox } from './pick';

export function lifecycleCommands(connection: ServiceConnection, mounts: Mounts, logs: Logs): Commands {
  return {
    async pause(argument) {
      const { name } = await pickSandbox(connection, argument, { purpose: 'pause', suits: canPause });
      await connection.run(`Pausing ${name}`, (service, task) => service.pause(name, task));
    },

    async resume(argument) {
      const { name } = await pickSandbox(connection, argument, { purpose: 'resume', suits: canResume });
      await connection.run(`Resuming ${name}`, (service, task) => service.resume(name, undefined, task));
    },

    destroy: async (argument) =>
      destroySandbox(connection, await pickSandbox(connection, argument, { purpose: 'destroy' })),

    async mount(argument) {
      await mounts.mount(
        (await pickSandbox(connection, argument, { purpose: 'mount', suits: isUsable })).name,
      );
    },

    async dismissTombstone(node) {
      if (!isNode(node) || node.kind !== 'tombstone') return;
      const { identity, name, provider, id = name } = node.tombstone;
      const details = [`It may still exist, and cost money. Check for ${id} in ${provider} yourself.`];
      if (!(await confirm(`Stop trying to remove ${name}?`, details, 'Stop Tracking'))) return;
      await (await connection.client()).call.dismissTombstone(identity);
    },

    async showLog(argument) {
      await connection.client();
      const named = namedSandbox(argument);
      if (named !== undefined || connection.sandboxes.length === 0) return logs.showLog(named);
      const items = [
        ...connection.sandboxes.map(({ name, provider }) => ({ label: name, description: provider, name })),
        { label: 'The Sandpiper service', name: undefined },
      ];
      return logs.showLog((await pick(items, 'The log to show')).name);
    },

    showDiagnostics: () => logs.showDiagnostics(),
  };
}
