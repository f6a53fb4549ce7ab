// What takes room on this computer's disk, and freeing what nothing needs.
import path from 'node:path';
import type { PruneResult } from '../../../client/model';
import { diskUse } from '../../../sandbox/disk-use';
import { messageOf } from '../../../sandbox/errors';
import { atMost } from '../../../sandbox/waiting';
import { foldersWithTrash } from '../../../sync/trash/find-trash';
import { call, slowCall } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Task } from '../../contract/task';
import type { SyncFeature } from '../sync';
import { Size } from './size';

/** A listing waits no longer. The measuring goes on, and the next listing has its result. */
const PATIENCE_MS = 1000;

type Service = Pick<ServiceContext, 'home' | 'sandboxes' | 'providers' | 'release' | 'log'>;

export function storageFeature(service: Service, { shared }: Pick<SyncFeature, 'shared'>) {
  const sizes = new WeakMap<SandboxContext, Size>();
  const useOf = (folder: string) => diskUse(path.join(service.home, folder));

  function sizeOf(sandbox: SandboxContext): Size {
    const size = sizes.get(sandbox) ?? new Size(async () => sandbox.provider.diskUse?.(sandbox.ref));
    sizes.set(sandbox, size);
    return size;
  }

  async function prune(task: Task): Promise<PruneResult> {
    const warnings = new Set<string>();
    const warn = (error: unknown) => void warnings.add(messageOf(error));
    task.progress('Looking for what nothing needs');
    const before = { images: await useOf('providers'), history: await diskUse(shared.trashRoot) };
    for (const provider of service.providers) {
      task.signal.throwIfAborted();
      if ((await service.release(provider, { spares: true }).catch(warn)) === false)
        warn(
          'Images are kept, since a damaged sandbox or template may need them. See "sandpiper ls" and "sandpiper template ls".',
        );
    }
    for (const folder of await foldersWithTrash(shared.trashRoot)) {
      task.signal.throwIfAborted();
      // With no limit on its size, only what has expired goes.
      const expiring = shared
        .for(folder)
        .inTurn(service.log.write, (trash) => trash.makeRoom(0, Infinity, new Set()));
      await expiring.catch(warn);
    }
    const kept = {
      sandboxes: await useOf('sandboxes'),
      templates: await useOf('templates'),
      images: await useOf('providers'),
      history: await diskUse(shared.trashRoot),
    };
    const freed = (what: keyof typeof before) => Math.max(before[what] - kept[what], 0);
    return { freed: { images: freed('images'), history: freed('history') }, kept, warnings: [...warnings] };
  }

  return {
    calls: {
      /** Bytes, by identity, for the sandboxes that live on this computer. */
      diskUse: call(
        [],
        async () => {
          const { sandboxes } = service;
          await atMost(PATIENCE_MS, Promise.all(sandboxes.map((sandbox) => sizeOf(sandbox).update())));
          return Object.fromEntries(sandboxes.map((one) => [one.record.identity, sizeOf(one).bytes]));
        },
        { background: true },
      ),
      prune: slowCall([], (_, task) => prune(task)),
    },
  } satisfies Feature;
}
