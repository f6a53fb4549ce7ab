import { mkdir } from 'node:fs/promises';
import type { BootResult } from '../../../client/model';
import { hasCode, messageOf } from '../../../sandbox/errors';
import type { Provider } from '../../../sandbox/provider';
import type { SyncReport } from '../../../sandbox/sync';
import type { Task } from '../../contract/task';
import type { Registry } from '../../registry/registry';
import type { Lock, SandboxController } from '../controller';
import { EVEN_IF_FULL } from '../record';
import { connect, wake } from './connect';
import { discard } from './tombstones';

/** Makes the sandbox of a record that was just added. Whatever goes wrong, nothing of it is left unrecorded. */
export async function bootNew(
  registry: Registry,
  sandbox: SandboxController,
  asked: Task,
  make: Provider['create'] = (ref, operation) => sandbox.provider.create(ref, operation),
  /** Runs once the sandbox does, before anything of the user's can. */
  configure?: () => Promise<unknown>,
): Promise<BootResult> {
  const cancelling = new AbortController();
  const task = { ...asked, signal: AbortSignal.any([asked.signal, cancelling.signal]) };
  let finish = () => {};
  const done = new Promise<void>((resolve) => (finish = resolve));
  sandbox.firstBoot = { cancel: (reason) => cancelling.abort(reason), done };
  try {
    await sandbox.exclusively((lock) => create(lock, task, make).then(configure));
    const sync = await syncFiles(sandbox, task);
    task.signal.throwIfAborted();
    return resultOf(sandbox, 'created', sync);
  } catch (thrown) {
    const error: unknown = task.signal.aborted ? task.signal.reason : thrown;
    if (!hasCode(error, 'cancelled')) {
      sandbox.host.log(`${sandbox.name} did not boot: ${messageOf(error)}`);
      for (const line of sandbox.log.text(30).split('\n')) sandbox.host.log(`  ${line}`);
    }
    // Somebody may have worked in it during a long first sync. Then only a destroy may discard it.
    if (!sandbox.wasUsed) await sandbox.exclusively((lock) => undoBoot(registry, lock, error));
    throw error;
  } finally {
    sandbox.firstBoot = undefined;
    sandbox.notice({ type: 'first-sync-ended' });
    finish();
  }
}

async function create(lock: Lock, task: Task, make: Provider['create']): Promise<void> {
  const { sandbox } = lock;
  await sandbox.update(() => ({ keyMark: sandbox.access.keyMark }));
  await mkdir(sandbox.ref.folder, { recursive: true });
  sandbox.log.write(`Booting ${sandbox.name} (${sandbox.record.identity}) with ${sandbox.provider.id}.`);
  task.signal.throwIfAborted();
  if (sandbox.record.adopted) {
    await wake(lock, task);
    return sandbox.update(() => ({ phase: 'ready' }));
  }
  const operation = sandbox.operation(task);
  const id = await make(sandbox.ref, {
    ...operation,
    prefill: async (files) => {
      for (const part of sandbox.parts) await part.prefill?.(files, operation);
    },
  });
  await sandbox.update(() => ({ id, phase: 'ready' }));
  task.signal.throwIfAborted();
  lock.step({ type: 'created' });
  await connect(lock, task);
}

async function undoBoot(registry: Registry, lock: Lock, error: unknown): Promise<void> {
  const { sandbox } = lock;
  for (const part of sandbox.parts) part.didEnd?.(messageOf(error));
  await sandbox.attempt('store the record', () =>
    sandbox.update(() => ({ phase: 'creating' }), EVEN_IF_FULL),
  );
  try {
    await discard(registry, lock);
  } catch (failure) {
    if (hasCode(failure, 'needs-key') && hasCode(error, 'needs-key') && sandbox.record.id === undefined) {
      // The provider turned us away both times, so nothing was made.
      return registry.remove(lock);
    }
    sandbox.host.log(`${sandbox.name} is kept as a tombstone: ${messageOf(failure)}`);
  }
}

/** Undefined for a sandbox that has none of the user's folders. */
export async function syncFiles(sandbox: SandboxController, task: Task): Promise<SyncReport | undefined> {
  const report = await sandbox.parts.find((part) => part.sync !== undefined)?.sync?.(task);
  const others = await sandbox.parts.find((part) => part.syncOthers !== undefined)?.syncOthers?.(task);
  if (!others) return report;
  const { skipped = [], failed = [] } = report ?? {};
  return {
    toSandbox: 0,
    toLocal: 0,
    pending: [],
    ...report,
    skipped: [...skipped, ...others.skipped],
    failed: [...failed, ...others.failed],
  };
}

export function resultOf(
  { record }: SandboxController,
  outcome: BootResult['outcome'],
  sync?: SyncReport,
): BootResult {
  const { name, identity, isolated, isolation } = record;
  return { name, identity, isolated, isolation, outcome, sync };
}
