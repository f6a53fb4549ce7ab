import type { SandboxInfo } from '../../client/api';
import { describePruned, withBuildCache } from '../../client/prune';
import { byteSize } from '../../sandbox/text';
import { confirm, notify, reportError } from '../messages';
import { excerpt } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { Commands } from './command';
import { destroySandbox } from './destroy';

export function cleanUpCommands(connection: ServiceConnection): Commands {
  return {
    async prune() {
      const result = await withBuildCache(
        await connection.run('Freeing disk space', (service, task) => service.prune(task)),
      );
      const { warnings } = result;
      notify(warnings.length > 0 ? 'warning' : 'info', [...describePruned(result), ...warnings].join(' '));
    },

    /** It asks once for all, and again for each that has work to lose. One that is kept does not stop the rest. */
    async destroyAll() {
      const { call } = await connection.client();
      const sandboxes = [...connection.sandboxes];
      if (sandboxes.length === 0) return notify('info', 'There is no sandbox to destroy.');
      const sizes = await call.diskUse().catch(() => undefined);
      const line = ({ name, provider, identity }: SandboxInfo) => {
        const bytes = sizes?.[identity];
        return `${name} (${provider}${bytes ? `, ${byteSize(bytes)}` : ''})`;
      };
      const details = [
        ...excerpt(sandboxes.map(line)),
        '',
        'You are asked again for each that has unsaved work.',
      ];
      if (!(await confirm('Destroy every sandbox, those of other windows too?', details, 'Destroy All')))
        return;
      for (const sandbox of sandboxes) {
        await destroySandbox(connection, sandbox, { agreed: true }).catch(reportError);
      }
    },
  };
}
