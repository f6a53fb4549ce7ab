import { randomUUID } from 'node:crypto';
import { SandpiperError } from '../../sandbox/errors';
import type { Checkpoints } from '../../sandbox/provider';
import type { SyncReport } from '../../sandbox/sync';
import type { ManagedSandbox } from '../managed-sandbox';
import { checkName } from '../registry/names';
import type { StoredCheckpoint } from '../registry/record';
import type { Registry } from '../registry/registry';
import { requireCapability } from '../sandbox-info';
import { unattended, type Task } from '../task';
import { bootNew } from './boot';
import { leave } from './pause';

const LABEL = /^[^\p{C}]{1,100}$/u;

export async function checkpoint(
  sandbox: ManagedSandbox,
  label: string,
  task: Task,
): Promise<StoredCheckpoint> {
  const checkpoints = await checkpointsOf(sandbox);
  if (!LABEL.test(label))
    throw new SandpiperError('usage', "A checkpoint's label is 1 to 100 printable characters.");
  return sandbox.exclusively(async () => {
    if (sandbox.record.checkpoints.some((other) => other.label === label)) {
      throw new SandpiperError(
        'refused',
        `${sandbox.name} has a checkpoint "${label}" already. Choose another label.`,
      );
    }
    if (sandbox.commands.size > 0) {
      throw new SandpiperError(
        'refused',
        `A checkpoint would end the command that runs in ${sandbox.name}. Wait for it.`,
      );
    }
    await sandbox.connection.wake(task);
    sandbox.show('pausing', 'Saving a checkpoint');
    try {
      await leave(sandbox);
      const id = await checkpoints.save(sandbox.ref, sandbox.operation(task));
      const terminals = sandbox.terminals.all.map(({ stored }) => stored).filter(({ shell }) => shell);
      const saved = { label, id, createdAt: Date.now(), terminals };
      await sandbox.store({ checkpoints: [...sandbox.record.checkpoints, saved] });
      return saved;
    } finally {
      // It goes on from the very moment that it was stopped at.
      await sandbox.attempt('go on after the checkpoint', () =>
        sandbox.connection.wake(unattended(), { unbroken: true }),
      );
    }
  });
}

export async function rollback(
  sandbox: ManagedSandbox,
  label: string,
  task: Task,
): Promise<SyncReport | undefined> {
  const checkpoints = await checkpointsOf(sandbox);
  const { connection } = sandbox;
  await sandbox.exclusively(async () => {
    const saved = find(sandbox, label);
    await connection.observe();
    sandbox.show('pausing', 'Rolling back');
    try {
      await leave(sandbox);
      connection.rewound = true;
      await sandbox.store({ replacing: true });
      const id = await checkpoints.restore(sandbox.ref, saved.id, sandbox.operation(task));
      await sandbox.store({ id, suspended: [], ...(id !== sandbox.record.id && { adopted: undefined }) });
    } catch (error) {
      void connection.refresh();
      throw error;
    }
    sandbox.terminals.rewind(saved.terminals, `Rolled back to "${label}". Press Enter for a prompt.`);
    await connection.wake(task);
  });
  return (await sandbox.sync?.engine())?.sync({ signal: task.signal });
}

export async function removeCheckpoint(sandbox: ManagedSandbox, label: string): Promise<void> {
  await sandbox.exclusively(async () => {
    const saved = find(sandbox, label);
    await sandbox.provider.checkpoints?.remove(sandbox.ref, saved.id);
    await sandbox.store({ checkpoints: sandbox.record.checkpoints.filter((other) => other !== saved) });
  });
}

export async function fork(
  registry: Registry,
  source: ManagedSandbox,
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

async function checkpointsOf(sandbox: ManagedSandbox): Promise<Checkpoints> {
  await requireCapability(sandbox, 'checkpoint', 'have checkpoints');
  if (sandbox.provider.checkpoints) return sandbox.provider.checkpoints;
  throw new SandpiperError('unsupported', `${sandbox.provider.id} has no checkpoints.`);
}

function find({ name, record }: ManagedSandbox, label: string): StoredCheckpoint {
  const saved = record.checkpoints.find((other) => other.label === label);
  if (saved) return saved;
  const known = record.checkpoints.map((other) => `"${other.label}"`).join(', ') || 'none';
  throw new SandpiperError('not-found', `${name} has no checkpoint "${label}". It has: ${known}.`);
}
