import { messageOf, SandpiperError } from '../../../sandbox/errors';
import type { Registry } from '../../registry/registry';
import type { Lock, SandboxController } from '../controller';
import { disconnect } from './connect';
import { findCandidates, isOurs } from './identity';

/** Frees the name, and keeps the record until nothing is owed. Only one with a reason is shown. */
export async function markTombstone(lock: Lock, reason?: string): Promise<void> {
  const { sandbox } = lock;
  lock.step({ type: 'mark-tombstone', reason });
  await disconnect(lock);
  for (const part of sandbox.parts) part.didEnd?.(`${sandbox.name} has been destroyed.`);
}

/** For a sandbox that is proved absent, or is no longer our concern. */
export async function forget(registry: Registry, lock: Lock): Promise<void> {
  const { sandbox } = lock;
  await markTombstone(lock);
  try {
    await sandbox.update(() => ({ phase: 'deleted' })).catch(() => undefined); // A full disk is helped by going on.
    const noteName = () => registry.destroyedNames.add(sandbox.name);
    const noted = await sandbox.attempt('note its name', noteName);
    for (const { id } of sandbox.record.checkpoints)
      await sandbox.provider.checkpoints?.remove(sandbox.ref, id);
    await registry.remove(lock);
    // Its files have made room by now.
    if (!noted) await noteName().catch((error) => sandbox.host.log(messageOf(error)));
    await registry.release(sandbox.provider);
  } catch (cause) {
    lock.step({ type: 'mark-tombstone', reason: messageOf(cause) });
    const message = `${sandbox.name} is gone, but cleaning up after it failed: ${messageOf(cause)}`;
    throw new SandpiperError('failed', `${message} Destroy it again to finish.`, { cause });
  }
}

/** Deletes whatever carries the sandbox's identity, proves it absent, and forgets it. */
export async function discard(registry: Registry, lock: Lock): Promise<void> {
  const { sandbox } = lock;
  const { provider, record } = sandbox;
  // An adoption that failed made nothing.
  const owesDelete = record.phase === 'deleting' || (record.phase !== 'deleted' && !record.adopted);
  const findOurs = async () => (await findCandidates(lock)).filter((found) => isOurs(sandbox, found));
  await markTombstone(lock);
  try {
    const candidates = owesDelete ? await findOurs() : [];
    for (const { id } of candidates) await provider.destroy({ ...sandbox.ref, id });
    if (candidates.length > 0 && (await findOurs()).length > 0) {
      throw new SandpiperError('failed', `${sandbox.name} is still there after it was deleted.`);
    }
  } catch (error) {
    await markTombstone(lock, messageOf(error));
    await sandbox.attempt('store the record', () => sandbox.flush());
    throw error;
  }
  await forget(registry, lock);
}

export function settleTombstone(registry: Registry, tombstone: SandboxController): Promise<void> {
  return tombstone.exclusively(async (lock) => {
    if (registry.tombstones.includes(tombstone)) await discard(registry, lock);
  });
}

/** Never throws: a tombstone that stays says why. */
export async function retryTombstones(registry: Registry): Promise<void> {
  const waiting = registry.tombstones.filter((tombstone) => !tombstone.busy);
  await Promise.allSettled(waiting.map((tombstone) => settleTombstone(registry, tombstone)));
}

export async function dismissTombstone(registry: Registry, identity: string): Promise<void> {
  const tombstone = registry.tombstones.find(({ record }) => record.identity === identity);
  await tombstone?.exclusively((lock) => registry.remove(lock));
}
