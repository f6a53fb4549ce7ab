import { call, slowCall, text } from '../contract/calls';
import type { Feature } from '../contract/feature';
import { ProviderOptionsSchema } from '../contract/record';
import type { Registry } from '../registry/registry';
import { requireCapability } from './capabilities';
import { boot } from './operations/boot';
import { BootRequestSchema, type BootResolvers } from './operations/boot-request';
import { checkpoint, fork, removeCheckpoint, rollback } from './operations/checkpoints';
import { wake } from './operations/connect';
import { destroy, DestroyRequestSchema } from './operations/destroy';
import { lossesOf } from './operations/losses';
import { pause } from './operations/pause';
import { adoptStartOptions } from './operations/start-options';
import { dismissTombstone } from './operations/tombstones';

/** The calls that change a sandbox's state. They alone are handed its controller. */
export function lifecycleCalls(registry: Registry, resolvers: BootResolvers) {
  return {
    calls: {
      boot: slowCall([BootRequestSchema], ([request], task, client) =>
        boot(registry, resolvers, request, task, client),
      ),
      pause: slowCall([text], async ([name], task) => {
        const sandbox = registry.get(name);
        await requireCapability(sandbox, 'pause', 'be paused');
        await sandbox.exclusively((lock) => pause(lock, task), task.signal);
      }),
      /** The options may be the provider's start options. */
      resume: slowCall([text, ProviderOptionsSchema.optional()], ([name, options], task) =>
        registry.get(name).exclusively(async (lock) => {
          await adoptStartOptions(lock, options ?? {});
          await wake(lock, task);
        }, task.signal),
      ),

      /** Verifies the sandbox, syncs it, and lists what a destroy would discard. */
      losses: slowCall([text], async ([name], task) => {
        const sandbox = registry.get(name);
        return { identity: sandbox.record.identity, losses: await lossesOf(sandbox, task) };
      }),
      destroy: slowCall([text, DestroyRequestSchema], ([name, request], task) =>
        destroy(registry, name, request, task),
      ),
      dismissTombstone: call([text], ([identity]) => dismissTombstone(registry, identity)),

      checkpoint: slowCall([text, text], async ([name, label], task) => {
        await checkpoint(registry.get(name), label, task);
      }),
      /** What differs from the local folder afterwards is held, and is in the report. */
      rollback: slowCall([text, text], ([name, label], task) => rollback(registry.get(name), label, task)),
      removeCheckpoint: call([text, text], ([name, label]) => removeCheckpoint(registry.get(name), label)),
      /** From the checkpoint, or from the machine as it is now. The copy has no synced folder. */
      fork: slowCall([text, text, text.optional()], ([name, copy, label], task) =>
        fork(registry, registry.get(name), copy, label, task),
      ),
    },
  } satisfies Feature;
}
