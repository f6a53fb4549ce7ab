import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { ManagedSandbox } from '../managed-sandbox';
import type { Registry } from '../registry/registry';
import { findCandidates, isOurs } from './identity';

/** Every sandbox is a tombstone while its files are removed. Until that fails, nobody needs to be told. */
export const LAST_STEPS = 'Cleaning up.';

/** Frees the name, and keeps the record until nothing is owed. Needs the lock. */
export async function bury(sandbox: ManagedSandbox, reason: string): Promise<void> {
  sandbox.tombstone = sandbox.surroundings.redact(reason);
  await sandbox.connection.close();
  sandbox.ports.closeAll();
  sandbox.terminals.end(`${sandbox.name} has been destroyed.`);
  sandbox.surroundings.onDidChange();
}

/** For a sandbox that is proved absent, or is no longer our concern. Needs the lock. */
export async function forget(registry: Registry, sandbox: ManagedSandbox): Promise<void> {
  await bury(sandbox, sandbox.tombstone ?? LAST_STEPS);
  try {
    await sandbox.store({ phase: 'deleted' }).catch(() => undefined); // A full disk is helped by going on.
    await registry.destroyedNames
      .add(sandbox.name)
      .catch((error) => registry.surroundings.log(messageOf(error)));
    for (const { id } of sandbox.record.checkpoints)
      await sandbox.provider.checkpoints?.remove(sandbox.ref, id);
    await registry.remove(sandbox);
    await registry.release(sandbox.provider);
  } catch (cause) {
    sandbox.tombstone = messageOf(cause);
    const message = `${sandbox.name} is gone, but cleaning up after it failed: ${messageOf(cause)}`;
    throw new SandpiperError('failed', `${message} Destroy it again to finish.`, { cause });
  }
}

/** Deletes whatever carries the sandbox's identity, proves it absent, and forgets it. Needs the lock. */
export async function discard(registry: Registry, sandbox: ManagedSandbox): Promise<void> {
  const { provider, record } = sandbox;
  // An adoption that failed made nothing.
  const owesDelete = record.phase === 'deleting' || (record.phase !== 'deleted' && !record.adopted);
  const findOurs = async () => (await findCandidates(sandbox)).filter((found) => isOurs(sandbox, found));
  await bury(sandbox, sandbox.tombstone ?? LAST_STEPS);
  try {
    const candidates = owesDelete ? await findOurs() : [];
    for (const { id } of candidates) await provider.destroy({ ...sandbox.ref, id });
    if (candidates.length > 0 && (await findOurs()).length > 0) {
      throw new SandpiperError('failed', `${sandbox.name} is still there after it was deleted.`);
    }
  } catch (error) {
    await bury(sandbox, messageOf(error));
    throw error;
  }
  await forget(registry, sandbox);
}

export function settleTombstone(registry: Registry, tombstone: ManagedSandbox): Promise<void> {
  return tombstone.exclusively(async () => {
    if (registry.tombstones.includes(tombstone)) await discard(registry, tombstone);
  });
}

/** Never throws: a tombstone that stays says why. */
export async function retryTombstones(registry: Registry): Promise<void> {
  const waiting = registry.tombstones.filter((tombstone) => !tombstone.busy);
  await Promise.allSettled(waiting.map((tombstone) => settleTombstone(registry, tombstone)));
}

export async function dismissTombstone(registry: Registry, identity: string): Promise<void> {
  const tombstone = registry.tombstones.find(({ record }) => record.identity === identity);
  await tombstone?.exclusively(() => registry.remove(tombstone));
}
