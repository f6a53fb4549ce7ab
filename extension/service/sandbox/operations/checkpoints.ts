import { randomUUID } from 'node:crypto';
import { SandpiperError } from '../../../sandbox/errors';
import type { Checkpoints } from '../../../sandbox/provider';
import type { SyncReport } from '../../../sandbox/sync';
import { checkName } from '../../../sandbox/names';
import type { StoredCheckpoint } from '../../contract/record';
import { unattended, type Task } from '../../contract/task';
import type { Registry } from '../../registry/registry';
import { requireCapability } from '../capabilities';
import type { SandboxController } from '../controller';
import { observe, refresh, syncAndDisconnect, wake } from './connect';
import { bootNew, syncFiles } from './create';

const LABEL = /^[^\p{C}]{1,100}$/u;

export async function checkpoint(
  sandbox: SandboxController,
  label: string,
  task: Task,
): Promise<StoredCheckpoint> {
  const checkpoints = await checkpointsOf(sandbox);
  if (!LABEL.test(label))
    throw new SandpiperError('usage', "A checkpoint's label is 1 to 100 printable characters.");
  return sandbox.exclusively(async (lock) => {
    if (sandbox.record.checkpoints.some((other) => other.label === label)) {
      throw new SandpiperError(
        'refused',
        `${sandbox.name} has a checkpoint "${label}" already. Choose another label.`,
      );
    }
    if (sandbox.jobs.some(({ isShell }) => !isShell)) {
      throw new SandpiperError(
        'refused',
        `A checkpoint would end the command that runs in ${sandbox.name}. Wait for it.`,
      );
    }
    await wake(lock, task);
    lock.step({ type: 'checkpoint' });
    try {
      await syncAndDisconnect(lock);
      const id = await checkpoints.save(sandbox.ref, sandbox.operation(task)).catch((error: unknown) => {
        lock.step({ type: 'checkpoint-failed' });
        throw error;
      });
      const saved: StoredCheckpoint = { label, id, createdAt: Date.now(), terminals: [] };
      for (const part of sandbox.parts) Object.assign(saved, part.checkpointed);
      await sandbox.update((record) => ({ checkpoints: [...record.checkpoints, saved] }));
      return saved;
    } finally {
      await sandbox.attempt('go on after the checkpoint', () => wake(lock, unattended()));
    }
  });
}

export async function rollback(
  sandbox: SandboxController,
  label: string,
  task: Task,
): Promise<SyncReport | undefined> {
  const checkpoints = await checkpointsOf(sandbox);
  await sandbox.exclusively(async (lock) => {
    const saved = find(sandbox, label);
    await observe(lock);
    lock.step({ type: 'roll-back' });
    try {
      await syncAndDisconnect(lock);
      await sandbox.update(() => ({ replacing: true }));
      const id = await checkpoints.restore(sandbox.ref, saved.id, sandbox.operation(task));
      await sandbox.update((record) => ({
        id,
        suspended: [],
        ...(id !== record.id && { adopted: undefined }),
      }));
    } catch (error) {
      void refresh(sandbox);
      throw error;
    }
    for (const part of sandbox.parts) part.didRollBack?.(saved);
    await wake(lock, task);
  });
  return syncFiles(sandbox, unattended(task.signal));
}

export async function removeCheckpoint(sandbox: SandboxController, label: string): Promise<void> {
  await sandbox.exclusively(async () => {
    const saved = find(sandbox, label);
    await sandbox.provider.checkpoints?.remove(sandbox.ref, saved.id);
    await sandbox.update((record) => ({
      checkpoints: record.checkpoints.filter((other) => other !== saved),
    }));
  });
}

export async function fork(
  registry: Registry,
  source: SandboxController,
  name: string,
  label: string | undefined,
  task: Task,
) {
  const checkpoints = await checkpointsOf(source);
  const refuseIfTaken = () => {
    if (registry.isTaken(name))
      throw new SandpiperError('refused', `There is a sandbox named ${name} already.`);
  };
  checkName(name);
  refuseIfTaken();
  const saved =
    label === undefined
      ? await checkpoint(source, `fork ${name} ${randomUUID()}`, task)
      : find(source, label);
  try {
    refuseIfTaken();
    const copy = registry.add({
      ...source.record,
      name,
      identity: randomUUID(),
      tree: source.tree,
      extraFolders: undefined,
      id: undefined,
      adopted: undefined,
      sync: undefined,
      phase: 'creating',
      createdAt: Date.now(),
      checkpoints: [],
      suspended: [],
      terminals: saved.terminals.map((terminal) => ({ ...terminal, id: randomUUID(), owner: undefined })),
    });
    // The source's lock keeps its checkpoint from being removed meanwhile.
    await bootNew(registry, copy, task, (ref, operation) =>
      source.exclusively(() => checkpoints.fork(ref, source.ref, saved.id, operation)),
    );
  } finally {
    if (label === undefined)
      await source.attempt('remove a checkpoint', () => removeCheckpoint(source, saved.label));
  }
}

async function checkpointsOf(sandbox: SandboxController): Promise<Checkpoints> {
  await requireCapability(sandbox, 'checkpoint', 'have checkpoints');
  if (sandbox.provider.checkpoints) return sandbox.provider.checkpoints;
  throw new SandpiperError('unsupported', `${sandbox.provider.id} has no checkpoints.`);
}

function find({ name, record }: SandboxController, label: string): StoredCheckpoint {
  const saved = record.checkpoints.find((other) => other.label === label);
  if (saved) return saved;
  const known = record.checkpoints.map((other) => `"${other.label}"`).join(', ') || 'none';
  throw new SandpiperError('not-found', `${name} has no checkpoint "${label}". It has: ${known}.`);
}
