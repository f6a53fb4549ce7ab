import { unattended, type Task } from '../../contract/task';
import type { Lock } from '../controller';
import { observe, refresh, syncAndDisconnect } from './connect';

export async function pause(lock: Lock, task: Task): Promise<void> {
  const { sandbox } = lock;
  if (sandbox.gone || (await observe(lock))?.state !== 'running') return;
  task.signal.throwIfAborted();
  lock.step({ type: 'pause' });
  try {
    await syncAndDisconnect(lock);
    // Not cancelled from here on: half a pause is worth nothing.
    await sandbox.provider.pause?.(sandbox.ref, sandbox.operation({ ...task, signal: unattended().signal }));
    sandbox.log.write('Paused.');
  } catch (error) {
    void refresh(sandbox);
    throw error;
  }
  sandbox.expiresAt = undefined;
  // Where a pause keeps only files, looking tells the terminals that their shells have ended.
  const found = await observe(lock).catch(() => undefined);
  if (found?.state === 'stopped') return;
  lock.step({ type: 'paused' });
  for (const part of sandbox.parts) part.didPause?.();
}

/** For when the service exits: what lives inside it is paused or stopped, and the rest is left running. */
export async function shutDown(lock: Lock): Promise<void> {
  const { sandbox } = lock;
  const { provider, session, jobs } = sandbox;
  const keepsPrograms = session?.capabilities.pause.available && jobs.some(({ isShell }) => isShell);
  if (provider.stop && keepsPrograms) await sandbox.attempt('pause', () => pause(lock, unattended()));
  await syncAndDisconnect(lock);
  if (sandbox.state.kind !== 'paused') await sandbox.attempt('stop', () => provider.stop?.(sandbox.ref));
  await sandbox.closeFiles();
  lock.step({ type: 'shut-down' });
}
