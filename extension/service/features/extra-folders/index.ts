// More folders of the user's, which a sandbox has beside its workspace and from which nothing comes back.
import { messageOf } from '../../../sandbox/errors';
import type { SyncReport } from '../../../sandbox/sync';
import type { ServiceContext } from '../../contract/feature';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { SyncFeature } from '../sync';
import { Mirror } from './mirror';

export function extraFoldersFeature(
  service: Pick<ServiceContext, 'perSandbox'>,
  { shared }: Pick<SyncFeature, 'shared'>,
) {
  const parts = service.perSandbox((sandbox) => {
    const { extraFolders } = sandbox.record;
    if (!extraFolders) return undefined;
    const mirrors = new Map(
      extraFolders.map((one) => [one.name, new Mirror(sandbox, one, shared.for(one.folder))]),
    );
    return {
      mirrors,
      info: { extraFolders },
      attach(session: SandboxSession) {
        const attached = [...mirrors.values()].map((mirror) => mirror.attach(session));
        return {
          async dispose() {
            for (const one of attached) await one.dispose();
          },
        };
      },
      async syncOthers(task: Task) {
        const left: Pick<SyncReport, 'skipped' | 'failed'> = { skipped: [], failed: [] };
        for (const [name, mirror] of mirrors) {
          const report = await mirror.update(task, { always: true }).catch((error: unknown) => {
            // A folder that has gone since must not keep the sandbox from being used.
            if (sandbox.firstBoot || task.signal.aborted) throw error;
            return { skipped: [], failed: [{ path: '', side: 'local' as const, reason: messageOf(error) }] };
          });
          for (const list of ['skipped', 'failed'] as const)
            for (const one of report?.[list] ?? [])
              left[list].push({ ...one, path: `../${name}/${one.path}` });
        }
        return left;
      },
    } satisfies SandboxPart & { mirrors: unknown };
  });

  return {
    /** Waits for the copies to have what was saved so far. Returns a warning for each that has not. */
    async catchUp(sandbox: SandboxContext, task: Task): Promise<string[]> {
      const warnings = [];
      for (const [name, mirror] of parts.of(sandbox)?.mirrors ?? []) {
        try {
          for (const { path, reason } of (await mirror.update(task))?.failed ?? [])
            warnings.push(`../${name}/${path} was not copied: ${reason}`);
        } catch (error) {
          warnings.push(`../${name} is not up to date: ${messageOf(error)}`);
        }
      }
      return warnings;
    },
  };
}

export type ExtraFoldersFeature = ReturnType<typeof extraFoldersFeature>;
