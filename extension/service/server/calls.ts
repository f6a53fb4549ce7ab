import type { ServiceCalls } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import { describeDiagnostics } from '../diagnostics';
import { examine } from '../examine';
import { exportTo } from '../export';
import { boot } from '../lifecycle/boot';
import { destroy, lossesOf } from '../lifecycle/destroy';
import { pause, resume } from '../lifecycle/pause';
import { dismissTombstone } from '../lifecycle/tombstones';
import { describeProvider, describeState } from '../sandbox-info';
import type { Service } from '../service';
import { syncOf } from '../synced-folder';
import type { Task } from '../task';
import { removeTemplate, saveTemplate } from '../templates/templates';
import type { Client } from './clients';
import type { Handlers } from './handlers';
import { workHandlersFor } from './work-calls';

/** What each call does for one client. */
export function handlersFor(service: Service, client: Client): Handlers<ServiceCalls> {
  const { registry } = service;
  const mounted = (name: string) => service.mountedFolder(client, name);
  const awakeSync = async (name: string, task?: Task) => {
    const sandbox = registry.get(name);
    const engine = await syncOf(sandbox);
    await sandbox.connection.use(task);
    sandbox.touch();
    return engine;
  };

  return {
    ...workHandlersFor(registry, client),
    status: () => service.status,
    stop: () => service.stop(),
    retire() {
      if (!service.hasWork) void service.stop();
      return service.isStopping;
    },
    async setKeys(keys) {
      service.environment.add(keys);
      await service.refresh();
    },
    providers: () => Promise.all(registry.providers.map(describeProvider)),
    checkOptions: (id, options) => void registry.provider(id).resolveOptions(options),
    examine: (id, options, tools) => examine(registry.provider(id), options, tools, service.environment),
    templates: () => registry.templates.list(),
    saveTemplate: (name, label, replace, id) =>
      client.runTask(id, (task) => saveTemplate(registry, registry.get(name), label, replace, task)),
    removeTemplate: (label) => removeTemplate(registry, label),
    async state() {
      await service.refresh();
      return describeState(registry);
    },
    async adoptable(id, options) {
      const provider = registry.provider(id);
      if (!provider.list) throw new SandpiperError('unsupported', `${id} has no sandboxes to adopt.`);
      const listed = await provider.list(provider.resolveOptions(options));
      const known = new Set(registry.sandboxes.map(({ record }) => record.id));
      return listed
        .filter((found) => !known.has(found.id))
        .map(({ id, label, state }) => ({ id, label, state }));
    },

    boot: (request, id) => client.runTask(id, (task) => boot(registry, request, task)),
    pause: (name, id) => client.runTask(id, (task) => pause(registry.get(name), task)),
    resume: (name, options, id) =>
      client.runTask(id, (task) => resume(registry.get(name), options ?? {}, task)),
    losses: (name, id) =>
      client.runTask(id, async (task) => {
        const sandbox = registry.get(name);
        return { identity: sandbox.record.identity, losses: await lossesOf(sandbox, task) };
      }),
    destroy: (name, request, id) => client.runTask(id, (task) => destroy(registry, name, request, task)),
    dismissTombstone: (identity) => dismissTombstone(registry, identity),
    cancel: (id) => client.cancel(id),
    prepareForReload: () => service.prepareForReload(client),
    log: (name) => (name === undefined ? service.log : registry.get(name).log).text(),
    diagnostics: () => describeDiagnostics(service),

    createTerminal: (name, owner) => registry.get(name).terminals.create(owner).info,
    closeTerminal: (id) => service.findTerminal(id)?.close(),
    signalTerminal: (id, signal) => service.terminal(id).signal(signal),

    sync: (name, answer, id) =>
      client.runTask(id, async (task) => (await awakeSync(name, task)).sync({ answer, signal: task.signal })),
    async changes(name, fresh) {
      const sandbox = registry.get(name);
      const engine = await syncOf(sandbox);
      if (fresh && sandbox.sync?.options.watch) await (await awakeSync(name)).settle();
      return { pending: engine.pending(), skipped: engine.skipped() };
    },
    decide: async (name, keep, decisions) => (await awakeSync(name)).decide(keep, decisions),
    undo: async (name, paths) => (await syncOf(registry.get(name))).undo(paths),
    exportFiles: (name, destination, paths, id) =>
      client.runTask(id, (task) => exportTo(registry.get(name), destination, paths, task)),
    keep: async (name, patterns) => (await awakeSync(name)).keep(patterns),

    stat: (name, path) => mounted(name).stat(path),
    readFolder: (name, path) => mounted(name).readFolder(path),
    makeFolder: (name, path) => mounted(name).makeFolder(path),
    remove: (name, path, recursive) => mounted(name).remove(path, recursive),
    move: (name, path, to, overwrite) => mounted(name).move(path, to, overwrite),
    watchFiles(name, enabled) {
      client.watched[enabled ? 'add' : 'delete'](name.toLowerCase());
      service.dropUnwatchedMounts();
    },
  };
}
