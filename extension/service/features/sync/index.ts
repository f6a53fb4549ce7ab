import * as z from 'zod';
import { SandpiperError } from '../../../sandbox/errors';
import { call, flag, slowCall, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import { sendContent, stream } from '../../contract/streams';
import type { Task } from '../../contract/task';
import { SharedFolders } from './shared-folders';
import { SyncedFolder } from './synced-folder';

const side = z.enum(['local', 'sandbox']);
const decisions = z.array(z.object({ path: text, version: text.optional() }));

export function syncFeature(service: Pick<ServiceContext, 'home' | 'sandbox' | 'perSandbox'>) {
  const shared = new SharedFolders(service.home);
  const folders = service.perSandbox((sandbox) => {
    const options = sandbox.record.sync;
    return options && new SyncedFolder(sandbox, options, shared);
  });

  function folderOf(sandbox: SandboxContext) {
    const folder = folders.of(sandbox);
    if (folder) return folder;
    throw new SandpiperError(
      'refused',
      `${sandbox.name} has no synced folder. Use export to copy files out.`,
    );
  }

  const engineOf = (sandbox: SandboxContext) => folderOf(sandbox).engine();

  async function awakeEngine(name: string, task?: Task) {
    const sandbox = service.sandbox(name);
    const engine = await engineOf(sandbox);
    await sandbox.use(task);
    sandbox.touch();
    return engine;
  }

  const feature = {
    calls: {
      /** Throws unless a sandbox could sync this folder. */
      checkFolder: call([text], async ([folder]) => void (await shared.resolve(folder))),
      sync: slowCall(
        [text, z.enum(['accept-deletions', 'restore']).optional()],
        async ([name, answer], task) => {
          await awakeEngine(name, task);
          return folderOf(service.sandbox(name)).sync(task, answer);
        },
      ),
      /** As of the last pass, without waking. The flag wakes and looks first, unless it syncs only when asked. */
      changes: call(
        [text, flag.optional()],
        async ([name, fresh]) => {
          const sandbox = service.sandbox(name);
          const engine = await engineOf(sandbox);
          if (fresh && sandbox.record.sync?.watch) await (await awakeEngine(name)).settle();
          return { pending: engine.pending(), skipped: engine.skipped() };
        },
        { background: true },
      ),
      /** Keeps one side's version of each: accept is `sandbox`, reject is `local`. Returns the settled paths. */
      decide: call([text, side, decisions], async ([name, keep, chosen]) =>
        (await awakeEngine(name)).decide(keep, chosen),
      ),
      /** Brings back the ignored files that match these patterns. Returns their paths. */
      keep: call([text, texts], async ([name, patterns]) => (await awakeEngine(name)).keep(patterns)),
    },
    streams: {
      /** One side of a pending change. */
      version: stream({ name: text, path: text, side, version: text }, async (request, channel) => {
        const sandbox = service.sandbox(request.name);
        const engine = await engineOf(sandbox);
        if (request.side === 'sandbox') await sandbox.use();
        await sendContent(channel, [await engine.readVersion(request.path, request.side, request.version)]);
      }),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** Throws `refused` for a sandbox with no synced folder. */
    engineOf,
    shared,
    /** A hint that files may have changed. */
    poke: (sandbox: SandboxContext) => folders.of(sandbox)?.poke(),
    resolveFolder: (given: string) => shared.resolve(given),
  };
}

export type SyncFeature = ReturnType<typeof syncFeature>;
