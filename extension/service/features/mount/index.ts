// The mounted folder. Its calls wake the sandbox, and what they change is flushed before they return.
import * as z from 'zod';
import { SandpiperError } from '../../../sandbox/errors';
import { call, flag, text } from '../../contract/calls';
import type { Client } from '../../contract/client';
import type { Feature, ServiceContext } from '../../contract/feature';
import { contentOf, finish, sendContent, stream } from '../../contract/streams';
import type { PagesFeature } from '../pages';
import { MountWatcher } from './mount-watcher';
import { MountedFolder } from './mounted-folder';

type Service = Pick<ServiceContext, 'clients' | 'sandbox' | 'sandboxes' | 'perSandbox'>;

export function mountFeature(service: Service, pages: Pick<PagesFeature, 'awaitsWindow'>) {
  /** The sandboxes whose file events each client hears, by name in lower case. */
  const watched = new WeakMap<Client, Set<string>>();
  const watches = (client: Client, name: string) => watched.get(client)?.has(name.toLowerCase());
  const watching = (name: string) => service.clients.all.filter((client) => watches(client, name));
  const watchers = service.perSandbox(
    ({ name }) =>
      new MountWatcher((events) =>
        watching(name).forEach((client) => client.tell('filesChanged', name, events)),
      ),
  );

  function mounted(client: Client, name: string): MountedFolder {
    const sandbox = service.sandbox(name);
    return new MountedFolder(sandbox.touch, async (lookingInto) => {
      if (pages.awaitsWindow(sandbox))
        throw new SandpiperError('unavailable', `${sandbox.name} is saved for a reload.`);
      const { files } = await sandbox.use();
      if (watches(client, name) && lookingInto !== undefined) await watchers.of(sandbox).look(lookingInto);
      return files;
    });
  }

  function dropUnwatched(): void {
    for (const sandbox of service.sandboxes)
      if (watching(sandbox.name).length === 0) watchers.of(sandbox).clear();
  }

  const background = { background: true };
  return {
    calls: {
      stat: call([text, text], ([name, path], client) => mounted(client, name).stat(path), background),
      readFolder: call(
        [text, text],
        ([name, path], client) => mounted(client, name).readFolder(path),
        background,
      ),
      makeFolder: call([text, text], ([name, path], client) => mounted(client, name).makeFolder(path)),
      remove: call([text, text, flag], ([name, path, recursive], client) =>
        mounted(client, name).remove(path, recursive),
      ),
      move: call([text, text, text, flag], ([name, path, to, overwrite], client) =>
        mounted(client, name).move(path, to, overwrite),
      ),
      /** From now on, this client hears `filesChanged` for the folders that it has looked into. Never wakes. */
      watchFiles: call(
        [text, flag],
        ([name, enabled], client) => {
          const names = watched.get(client) ?? new Set();
          names[enabled ? 'add' : 'delete'](name.toLowerCase());
          watched.set(client, names);
          dropUnwatched();
        },
        background,
      ),
    },
    streams: {
      read: stream({ name: text, path: text }, ({ name, path }, channel, client) =>
        sendContent(channel, mounted(client, name).read(path)),
      ),
      write: stream(
        { name: text, path: text, size: z.int(), create: flag, overwrite: flag },
        async (request, channel, client) => {
          await mounted(client, request.name).write(request.path, contentOf(channel), request);
          await finish(channel);
        },
      ),
    },
    didDisconnect: dropUnwatched,
  } satisfies Feature;
}
