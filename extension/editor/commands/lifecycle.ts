import { canPause, canResume, isUsable } from '../describe';
import type { Mounts } from '../files/mounts';
import type { Logs } from '../logs';
import { confirm } from '../messages';
import type { ServiceLink } from '../service-link';
import { isNode } from '../tree/nodes';
import type { Commands } from './command';
import { destroySandbox } from './destroy';
import { namedSandbox, pick, pickSandbox } from './pick';

export function lifecycleCommands(link: ServiceLink, mounts: Mounts, logs: Logs): Commands {
  return {
    async pause(argument) {
      const { name } = await pickSandbox(link, argument, { purpose: 'pause', suits: canPause });
      await link.run(`Pausing ${name}`, (service, task) => service.pause(name, task));
    },

    async resume(argument) {
      const { name } = await pickSandbox(link, argument, { purpose: 'resume', suits: canResume });
      await link.run(`Resuming ${name}`, (service, task) => service.resume(name, undefined, task));
    },

    destroy: async (argument) =>
      destroySandbox(link, await pickSandbox(link, argument, { purpose: 'destroy' })),

    async mount(argument) {
      await mounts.mount((await pickSandbox(link, argument, { purpose: 'mount', suits: isUsable })).name);
    },

    async dismissTombstone(node) {
      if (!isNode(node) || node.kind !== 'tombstone') return;
      const { identity, name, provider, id = name } = node.tombstone;
      const details = [`It may still exist, and cost money. Check for ${id} in ${provider} yourself.`];
      if (!(await confirm(`Stop trying to remove ${name}?`, details, 'Stop Tracking'))) return;
      await (await link.client()).call.dismissTombstone(identity);
    },

    async showLog(argument) {
      await link.client();
      const named = namedSandbox(argument);
      if (named !== undefined || link.sandboxes.length === 0) return logs.showLog(named);
      const items = [
        ...link.sandboxes.map(({ name, provider }) => ({ label: name, description: provider, name })),
        { label: 'The Sandpiper service', name: undefined },
      ];
      return logs.showLog((await pick(items, 'The log to show')).name);
    },

    showDiagnostics: () => logs.showDiagnostics(),
  };
}
