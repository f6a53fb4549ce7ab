import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { DestroyResult, Loss } from '../../../client/model';
import { hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import type { Candidate } from '../../../sandbox/provider';
import { isSameName } from '../../../sandbox/text';
import { flag, text } from '../../contract/calls';
import { LossSchema, unknownLoss } from '../../contract/part';
import type { Task } from '../../contract/task';
import { endJobs, wholeTree } from '../../processes/end-jobs';
import type { Registry } from '../../registry/registry';
import type { Lock, SandboxController } from '../controller';
import { EVEN_IF_FULL } from '../record';
import { disconnect, observe, refresh, wake } from './connect';
import { findCandidates, isOurs, verifyIdentity } from './identity';
import { exceeds, findLosses, keepsFiles } from './losses';
import { continueSuspended, suspendJobs } from './quiesce';
import { forget, markTombstone, settleTombstone } from './tombstones';

/** A cloud may list a sandbox for a moment after it has accepted the delete. */
const CONFIRM_DELAYS_MS = [0, 200, 500, 1500, 3000];

export const DestroyRequestSchema = z
  .object({
    /** If given, a newer sandbox of the same name is left alone. */
    identity: text,
    /** The losses that the user has seen and accepts. */
    accepted: z.array(LossSchema),
    /** Running programs are no loss, whichever they are. */
    endPrograms: flag,
    /** Discards whatever there is. With the provider out of reach, frees the name and leaves a tombstone. */
    force: flag,
    /** Deletes an adopted sandbox instead of detaching it. */
    deleteAdopted: flag,
  })
  .partial();

type DestroyRequest = z.infer<typeof DestroyRequestSchema>;

export async function destroy(
  registry: Registry,
  name: string,
  request: DestroyRequest,
  task: Task,
): Promise<DestroyResult> {
  const isMeant = ({ record }: SandboxController) =>
    (request.identity ?? record.identity) === record.identity;
  const sandbox = registry.find(name);
  if (sandbox && isMeant(sandbox)) {
    sandbox.firstBoot?.cancel(new SandpiperError('cancelled', `${name} was destroyed while booting.`));
    await sandbox.firstBoot?.done;
    const result = await sandbox.exclusively(
      async (lock) => (sandbox.gone ? undefined : new Destruction(registry, lock, request, task).run()),
      task.signal,
    );
    if (result) return result;
  }

  const owed = registry.tombstones.filter(
    (tombstone) => isSameName(tombstone.name, name) && isMeant(tombstone),
  );
  for (const tombstone of owed) await settleTombstone(registry, tombstone);
  if (sandbox ? isMeant(sandbox) : owed.length > 0) return { outcome: 'destroyed', losses: [] };
  if (request.identity === undefined && !(await registry.destroyedNames.has(name)))
    throw registry.unknownName(name);
  for (const provider of registry.providers) await registry.release(provider);
  return { outcome: 'absent', losses: [] };
}

/** One attempt: verify, quiesce, sync, verify, delete, confirm, forget. */
class Destruction {
  private readonly sandbox: SandboxController;
  private readonly detaches: boolean;

  constructor(
    private readonly registry: Registry,
    private readonly lock: Lock,
    private readonly request: DestroyRequest,
    private readonly task: Task,
  ) {
    this.sandbox = lock.sandbox;
    this.detaches = lock.sandbox.record.adopted !== undefined && !request.deleteAdopted;
  }

  async run(): Promise<DestroyResult> {
    const { sandbox, request, task } = this;
    let losses: Loss[] = [];
    let candidate: Candidate | undefined;
    try {
      candidate = await observe(this.lock);
      // Detaching loses no file, so it is no reason to wake a sandbox.
      const mayLose = this.detaches ? candidate?.state === 'running' : candidate !== undefined;
      if (mayLose && !request.force) losses = await this.quiesceAndSync();
      if (request.endPrograms) losses = losses.filter(({ kind }) => kind !== 'programs');
      if (exceeds(losses, request.accepted ?? [])) {
        const warning = await this.restore();
        if (warning) sandbox.host.warn(`${sandbox.name}:${warning}`);
        return { outcome: 'would-lose', losses };
      }
      task.signal.throwIfAborted();
      if (candidate) await this.endHelpers();
      if (candidate) await (this.detaches ? this.endOurJobs() : this.delete());
    } catch (error) {
      if (request.force && !hasCode(error, 'refused', 'cancelled')) return this.giveUp(error);
      sandbox.log.write(`Could not destroy: ${messageOf(error)}`);
      const unrestored = await this.restore();
      if (!unrestored) throw error;
      throw new SandpiperError('failed', messageOf(error) + unrestored, { cause: error });
    }
    await forget(this.registry, this.lock);
    return {
      outcome: !candidate ? 'absent' : this.detaches || keepsFiles(sandbox) ? 'detached' : 'destroyed',
      losses,
    };
  }

  private async quiesceAndSync(): Promise<Loss[]> {
    const { sandbox, task } = this;
    let session;
    try {
      session = await wake(this.lock, task);
    } catch (error) {
      if (hasCode(error, 'refused', 'cancelled')) throw error;
      return [unknownLoss('files', error)];
    }
    this.lock.step({ type: 'destroy' });
    await suspendJobs(this.lock, session);
    return findLosses(this.lock, session, task, { files: !this.detaches && !keepsFiles(sandbox) });
  }

  private async endHelpers(): Promise<void> {
    const { sandbox } = this;
    const session = sandbox.openSession;
    if (!session) return;
    for (const part of sandbox.parts)
      await sandbox.attempt('end its helpers', () => part.willDestroy?.(session));
  }

  private async endOurJobs(): Promise<void> {
    const { session } = this.sandbox;
    if (session) await endJobs(session, [...this.sandbox.jobs, wholeTree(this.sandbox.tree)]);
  }

  private async delete(): Promise<void> {
    const { sandbox, task } = this;
    this.lock.step({ type: 'destroy' });
    task.progress('Deleting');
    // On a computer that outlives the sandbox, its programs would otherwise run on, or stay suspended, for good.
    const keepsShells =
      sandbox.session?.capabilities.persistentTerminals.available && sandbox.record.isolated;
    if (sandbox.provider.keepsHome || (!keepsShells && sandbox.record.suspended.length > 0)) {
      if (!(await verifyIdentity(this.lock))) return;
      await sandbox.attempt('end its programs', () => this.endOurJobs());
    }
    // Sync must not watch the files go.
    await disconnect(this.lock);
    await sandbox.update(() => ({ phase: 'deleting' }), EVEN_IF_FULL);
    const candidate = await verifyIdentity(this.lock);
    if (!candidate) return;
    task.signal.throwIfAborted();
    await sandbox.provider.destroy({ ...sandbox.ref, id: candidate.id });

    for (const milliseconds of CONFIRM_DELAYS_MS) {
      await delay(milliseconds);
      const remaining = await findCandidates(this.lock).catch(async (cause: unknown) => {
        const reason = `${sandbox.name} was deleted, but that could not be confirmed: ${messageOf(cause)}`;
        await markTombstone(this.lock, reason);
        throw new SandpiperError('unavailable', `${reason} Destroy it again to finish.`, { cause });
      });
      if (!remaining.some((other) => isOurs(sandbox, other))) return;
    }
    throw new SandpiperError('failed', `${sandbox.name} is still there after it was deleted. Try again.`);
  }

  /** Returns a sentence on what could not be restored, or nothing. */
  private async restore(): Promise<string> {
    const { sandbox } = this;
    if (sandbox.gone) return '';
    try {
      if (sandbox.record.phase !== 'ready') await sandbox.update(() => ({ phase: 'ready' }), EVEN_IF_FULL);
      const { openSession } = sandbox;
      this.lock.step({ type: 'destroy-abandoned', connected: openSession !== undefined });
      if (openSession) await continueSuspended(this.lock, openSession);
      else if (sandbox.state.kind === 'destroying') void refresh(sandbox);
      return '';
    } catch (error) {
      return ` Its programs could not be continued: ${messageOf(error)}`;
    }
  }

  private async giveUp(error: unknown): Promise<DestroyResult> {
    const { sandbox } = this;
    if (this.detaches) {
      await forget(this.registry, this.lock);
      return { outcome: 'detached', losses: [] };
    }
    await sandbox.update(() => ({ phase: 'deleting' }), EVEN_IF_FULL);
    await markTombstone(this.lock, messageOf(error));
    const warning =
      `${sandbox.name} may still exist, as ${sandbox.record.id}: ${messageOf(error)} ` +
      'Its name is free, and Sandpiper will go on trying to delete it.';
    return { outcome: 'destroyed', losses: [], warning };
  }
}
