import { SandpiperError } from '../../sandbox/errors';
import type { ProviderOptions } from '../../sandbox/provider';
import { atMost } from '../../sandbox/waiting';
import { requireCapability } from '../sandbox-info';
import type { ManagedSandbox } from '../managed-sandbox';
import { unattended, type Task } from '../task';

/** A pause waits this long for changes to come back, since what is left is held for review after it. */
const LAST_SYNC_MS = 20_000;

export async function pause(sandbox: ManagedSandbox, task: Task): Promise<void> {
  await requireCapability(sandbox, 'pause', 'be paused');
  await sandbox.exclusively(() => pauseInTurn(sandbox, task), task.signal);
}

export async function pauseInTurn(sandbox: ManagedSandbox, task = unattended()): Promise<void> {
  if (sandbox.gone || (await sandbox.connection.observe())?.state !== 'running') return;
  task.signal.throwIfAborted();
  sandbox.show('pausing');
  try {
    await leave(sandbox);
    // Not cancelled from here on: half a pause is worth nothing.
    await sandbox.provider.pause?.(sandbox.ref, sandbox.operation({ ...task, signal: unattended().signal }));
    sandbox.log.write('Paused.');
  } catch (error) {
    void sandbox.connection.refresh();
    throw error;
  }
  sandbox.connection.rewound = true;
  sandbox.expiresAt = undefined;
  // Where a pause keeps only files, looking tells the terminals that their shells have ended.
  const found = await sandbox.connection.observe().catch(() => undefined);
  if (found?.state === 'stopped') return;
  sandbox.show('paused');
  sandbox.terminals.paused();
}

export async function resume(sandbox: ManagedSandbox, options: ProviderOptions, task: Task): Promise<void> {
  await sandbox.exclusively(async () => {
    await adoptStartOptions(sandbox, options);
    await sandbox.connection.wake(task);
  }, task.signal);
}

/** Stores the options that may differ from one start to the next, and refuses a change to any other. */
export async function adoptStartOptions(sandbox: ManagedSandbox, asked: ProviderOptions): Promise<void> {
  const { provider, record } = sandbox;
  const options = provider.resolveOptions({ ...record.options, ...asked });
  const changed = Object.keys(asked).filter((key) => options[key] !== record.options[key]);
  const fixed = changed.find((key) => !provider.startOptions?.includes(key));
  if (fixed !== undefined) throw otherOptions(sandbox, fixed, record.options[fixed]);
  if (changed.length > 0) await sandbox.store({ options });
}

export function otherOptions(sandbox: ManagedSandbox, what: string, actual: unknown): SandpiperError {
  return new SandpiperError(
    'refused',
    `${sandbox.name} exists with other options: its ${what} is ${JSON.stringify(actual ?? 'none')}. ` +
      'Choose another name, or destroy it first.',
  );
}

/** For when the service exits: what lives inside it is paused or stopped, and the rest is left running. */
export async function putAway(sandbox: ManagedSandbox): Promise<void> {
  const { connection, provider } = sandbox;
  await sandbox.exclusively(async () => {
    const keepsPrograms = connection.link?.capabilities.pause.available && sandbox.terminals.jobs.length > 0;
    if (provider.stop && keepsPrograms) await sandbox.attempt('pause', () => pauseInTurn(sandbox));
    await leave(sandbox);
    if (sandbox.state !== 'paused') await sandbox.attempt('stop', () => provider.stop?.(sandbox.ref));
    await sandbox.retire();
  });
}

/** In turn. Brings changes back, and closes the link. */
export async function leave(sandbox: ManagedSandbox): Promise<void> {
  const { connection, sync } = sandbox;
  if (!connection.link) return;
  if (sync?.options.watch) {
    const settling = sync.engine().then((engine) => engine.settle());
    await atMost(LAST_SYNC_MS, settling);
  }
  await connection.close();
  await sandbox.attempt("store its terminals' screens", () => sandbox.terminals.storeWithScreens());
}
