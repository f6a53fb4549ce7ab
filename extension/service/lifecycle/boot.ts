import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import type { BootRequest, BootResult } from '../../client/api';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Provider } from '../../sandbox/provider';
import type { SyncReport } from '../../sandbox/sync';
import { untilAborted } from '../../sandbox/waiting';
import type { ManagedSandbox } from '../managed-sandbox';
import { parseEntry } from '../network/hosts';
import { checkName, freeName } from '../registry/names';
import type { SandboxRecord } from '../registry/record';
import type { Registry } from '../registry/registry';
import type { Task } from '../task';
import { checkFit, makerFor } from '../templates/templates';
import { keyMarkOf } from './identity';
import { adoptStartOptions, otherOptions } from './pause';
import { discard } from './tombstones';

const DEFAULT_IDLE_MINUTES = 15;
const PROGRESS_INTERVAL_MS = 250;

type Intent = Omit<SandboxRecord, 'name'>;

export async function boot(registry: Registry, given: BootRequest, task: Task): Promise<BootResult> {
  const { name } = given;
  if (name !== undefined) checkName(name);
  const sync = given.sync && {
    ...given.sync,
    folder: await registry.surroundings.sharedFolders.resolve(given.sync.folder),
  };
  const request = { ...given, sync };

  // Each wait may end with the name taken or freed, so it is looked up again.
  for (let intent: Intent | undefined; ;) {
    task.signal.throwIfAborted();
    const existing = name === undefined ? undefined : registry.find(name);
    if (existing?.firstBoot) {
      task.progress('Waiting for its boot');
      await untilAborted(existing.firstBoot.done, task.signal);
    } else if (existing) {
      return reuse(existing, request, task);
    } else if (intent) {
      const record = { ...intent, name: name ?? freeName(sync?.folder, (other) => registry.isTaken(other)) };
      const sandbox = registry.add(record);
      return bootNew(registry, sandbox, task, makerFor(registry, sandbox));
    } else {
      intent = await plan(registry, request);
    }
  }
}

async function plan(registry: Registry, request: BootRequest): Promise<Intent> {
  const template = request.from === undefined ? undefined : registry.templates.get(request.from);
  if (template) checkFit(template, request);
  const provider = registry.provider(
    template?.provider ?? request.provider ?? registry.providers[0]?.id ?? '',
  );
  const options = provider.resolveOptions({ ...request.defaults, ...request.options, ...template?.options });
  const { isolated, isolation } = await provider.traits(options);
  // What an isolated sandbox installed may be hostile.
  if ((request.onlyIsolated || template?.isolated) && !isolated) {
    throw new SandpiperError('refused', `A ${provider.id} sandbox would not be isolated: ${isolation}`);
  }
  const { sync } = request;
  const intent: Intent = {
    identity: randomUUID(),
    provider: provider.id,
    options,
    phase: 'creating',
    template: template?.label,
    createdAt: Date.now(),
    isolated,
    isolation,
    sync: sync && { ...sync, mode: sync.mode ?? 'two-way', watch: sync.watch ?? true },
    transport: request.transport ?? 'auto',
    disabledCapabilities: request.disabledCapabilities ?? [],
    idleMinutes: request.idleMinutes ?? DEFAULT_IDLE_MINUTES,
    allowedHosts: request.allowedHosts?.map(parseEntry) ?? [],
    checkpoints: [],
    terminals: [],
    suspended: [],
  };
  if (request.adopt === undefined) return intent;

  const found = (await provider.list?.(options))?.find(({ id }) => id === request.adopt);
  if (!found)
    throw new SandpiperError('not-found', `${provider.id} has no sandbox ${request.adopt} to adopt.`);
  const twin = registry.sandboxes.find(
    (other) => other.provider === provider && other.record.id === found.id,
  );
  if (twin) throw new SandpiperError('refused', `${found.id} is here already, as ${twin.name}.`);
  return { ...intent, id: found.id, adopted: { identity: found.identity } };
}

/** Makes the sandbox of a record that was just added. Whatever goes wrong, nothing of it is left unrecorded. */
export async function bootNew(
  registry: Registry,
  sandbox: ManagedSandbox,
  asked: Task,
  make: Provider['create'] = (ref, operation) => sandbox.provider.create(ref, operation),
): Promise<BootResult> {
  const controller = new AbortController();
  const task = { ...asked, signal: AbortSignal.any([asked.signal, controller.signal]) };
  let finish = () => {};
  sandbox.firstBoot = { controller, done: new Promise((resolve) => (finish = resolve)) };
  sandbox.show('booting');
  try {
    await sandbox.exclusively(() => create(sandbox, task, make));
    const sync = await syncWithProgress(sandbox, task);
    task.signal.throwIfAborted();
    return resultOf(sandbox, 'created', sync);
  } catch (thrown) {
    const error: unknown = task.signal.aborted ? task.signal.reason : thrown;
    if (!hasCode(error, 'cancelled')) {
      registry.surroundings.log(`${sandbox.name} did not boot: ${messageOf(error)}`);
      for (const line of sandbox.log.text(30).split('\n')) registry.surroundings.log(`  ${line}`);
    }
    // Somebody may have worked in it during a long first sync. Then only a destroy may discard it.
    if (!sandbox.terminals.wereUsed) await sandbox.exclusively(() => undoBoot(registry, sandbox, error));
    throw error;
  } finally {
    sandbox.firstBoot = undefined;
    if (sandbox.connection.link) sandbox.show('running');
    finish();
  }
}

async function create(sandbox: ManagedSandbox, task: Task, make: Provider['create']): Promise<void> {
  await sandbox.store({ keyMark: keyMarkOf(sandbox) });
  await mkdir(sandbox.ref.folder, { recursive: true });
  sandbox.log.write(`Booting ${sandbox.name} (${sandbox.record.identity}) with ${sandbox.provider.id}.`);
  task.signal.throwIfAborted();
  if (sandbox.record.adopted) {
    await sandbox.connection.wake(task);
    return sandbox.store({ phase: 'ready' });
  }
  const id = await make(sandbox.ref, sandbox.operation(task));
  await sandbox.store({ id, phase: 'ready' });
  task.signal.throwIfAborted();
  sandbox.connection.rewound = false;
  await sandbox.connection.connect(task);
}

async function undoBoot(registry: Registry, sandbox: ManagedSandbox, error: unknown): Promise<void> {
  sandbox.terminals.end(messageOf(error));
  await sandbox.attempt('store the record', () => sandbox.store({ phase: 'creating' }));
  try {
    await discard(registry, sandbox);
  } catch (failure) {
    if (hasCode(failure, 'needs-key') && hasCode(error, 'needs-key') && sandbox.record.id === undefined) {
      // The provider turned us away both times, so nothing was made.
      return registry.remove(sandbox);
    }
    registry.surroundings.log(`${sandbox.name} is kept as a tombstone: ${messageOf(failure)}`);
  }
}

async function reuse(sandbox: ManagedSandbox, request: BootRequest, task: Task): Promise<BootResult> {
  const { record } = sandbox;
  const comparisons = {
    provider: [request.provider, record.provider],
    id: [request.adopt, record.id],
    template: [request.from?.toLowerCase(), record.template?.toLowerCase()],
    transport: [request.transport, record.transport],
    'synced folder': [request.sync?.folder, record.sync?.folder],
    'sync mode': [request.sync?.mode, record.sync?.mode],
    'watch setting': [request.sync?.watch, record.sync?.watch],
    ...(request.exact && {
      'idle time': [request.idleMinutes, record.idleMinutes],
      'network list': [request.allowedHosts?.map(parseEntry), record.allowedHosts],
      'list of includes': [request.sync?.include, record.sync?.include],
      'set of limits': [
        request.sync?.limits && { ...record.sync?.limits, ...request.sync.limits },
        record.sync?.limits ?? {},
      ],
    }),
  };
  for (const [what, [asked, actual]] of Object.entries(comparisons)) {
    if (asked !== undefined && !isDeepStrictEqual(asked, actual)) throw otherOptions(sandbox, what, actual);
  }
  const outcome = await sandbox.exclusively(async () => {
    await adoptStartOptions(sandbox, request.options ?? {});
    const ran = !sandbox.gone && (await sandbox.connection.observe())?.state === 'running';
    await sandbox.connection.wake(task);
    return ran ? 'running' : 'resumed';
  }, task.signal);
  return resultOf(sandbox, outcome, await syncWithProgress(sandbox, task));
}

function resultOf({ record }: ManagedSandbox, outcome: BootResult['outcome'], sync?: SyncReport): BootResult {
  const { name, identity, isolated, isolation } = record;
  return { name, identity, isolated, isolation, outcome, sync };
}

async function syncWithProgress(sandbox: ManagedSandbox, task: Task): Promise<SyncReport | undefined> {
  const engine = await sandbox.sync?.engine();
  if (!engine) return undefined;
  const report = () => {
    const { progress } = engine.status;
    task.progress(progress ? `Syncing: ${progress.done} of ${progress.total} files` : 'Syncing');
  };
  report();
  const timer = setInterval(report, PROGRESS_INTERVAL_MS);
  return engine.sync({ signal: task.signal }).finally(() => clearInterval(timer));
}
