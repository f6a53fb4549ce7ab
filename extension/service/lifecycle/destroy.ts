import { setTimeout as delay } from 'node:timers/promises';
import type { DestroyRequest, DestroyResult, Loss } from '../../client/api';
import { isSameName } from '../../sandbox/text';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Candidate } from '../../sandbox/provider';
import type { ManagedSandbox } from '../managed-sandbox';
import { endJobs } from '../processes/end-jobs';
import type { Registry } from '../registry/registry';
import type { Task } from '../task';
import { findCandidates, isOurs, verifyIdentity } from './identity';
import { exceeds, findLosses, unknownLoss } from './losses';
import { continueSuspended, suspendJobs } from './quiesce';
import { bury, forget, settleTombstone } from './tombstones';

/** A cloud may list a sandbox for a moment after it has accepted the delete. */
const CONFIRM_DELAYS_MS = [0, 200, 500, 1500, 3000];

/** The first half of a destroy: what its user is asked about. */
export async function lossesOf(sandbox: ManagedSandbox, task: Task): Promise<Loss[]> {
  if (sandbox.firstBoot && !sandbox.terminals.wereUsed) return [];
  return sandbox.exclusively(async () => {
    if (sandbox.gone || !(await sandbox.connection.observe())) return [];
    try {
      const link = await sandbox.connection.wake(task);
      return await findLosses(sandbox, link, task, { files: !keepsFiles(sandbox) });
    } catch (error) {
      task.signal.throwIfAborted();
      return [unknownLoss('files', error)];
    }
  }, task.signal);
}

export async function destroy(
  registry: Registry,
  name: string,
  request: DestroyRequest,
  task: Task,
): Promise<DestroyResult> {
  const isMeant = ({ record }: ManagedSandbox) => (request.identity ?? record.identity) === record.identity;
  const sandbox = registry.find(name);
  if (sandbox && isMeant(sandbox)) {
    sandbox.firstBoot?.controller.abort(
      new SandpiperError('cancelled', `${name} was destroyed while booting.`),
    );
    await sandbox.firstBoot?.done;
    const result = await sandbox.exclusively(
      async () => (sandbox.gone ? undefined : new Destruction(registry, sandbox, request, task).run()),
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

function keepsFiles({ provider, record }: ManagedSandbox): boolean {
  return provider.keepsFiles?.(record.options) ?? false;
}

/** One attempt, with the lock held: verify, quiesce, sync, verify, delete, confirm, forget. */
class Destruction {
  private readonly detaches: boolean;

  constructor(
    private readonly registry: Registry,
    private readonly sandbox: ManagedSandbox,
    private readonly request: DestroyRequest,
    private readonly task: Task,
  ) {
    this.detaches = sandbox.record.adopted !== undefined && !request.deleteAdopted;
  }

  async run(): Promise<DestroyResult> {
    const { sandbox, request, task } = this;
    let losses: Loss[] = [];
    let candidate: Candidate | undefined;
    try {
      candidate = await sandbox.connection.observe();
      // Detaching loses no file, so it is no reason to wake a sandbox.
      const mayLose = this.detaches ? candidate?.state === 'running' : candidate !== undefined;
      if (mayLose && !request.force) losses = await this.quiesceAndSync();
      if (request.endPrograms) losses = losses.filter(({ kind }) => kind !== 'programs');
      if (exceeds(losses, request.accepted ?? [])) {
        const warning = await this.restore();
        if (warning) sandbox.surroundings.warn(`${sandbox.name}:${warning}`);
        return { outcome: 'would-lose', losses };
      }
      task.signal.throwIfAborted();
      if (candidate) await (this.detaches ? this.endOurJobs() : this.delete());
    } catch (error) {
      if (request.force && !hasCode(error, 'refused', 'cancelled')) return this.giveUp(error);
      sandbox.log.write(`Could not destroy: ${messageOf(error)}`);
      const unrestored = await this.restore();
      if (!unrestored) throw error;
      throw new SandpiperError('failed', messageOf(error) + unrestored, { cause: error });
    }
    await forget(this.registry, sandbox);
    return {
      outcome: !candidate ? 'absent' : this.detaches || keepsFiles(sandbox) ? 'detached' : 'destroyed',
      losses,
    };
  }

  private async quiesceAndSync(): Promise<Loss[]> {
    const { sandbox, task } = this;
    let link;
    try {
      link = await sandbox.connection.wake(task);
    } catch (error) {
      if (hasCode(error, 'refused', 'cancelled')) throw error;
      return [unknownLoss('files', error)];
    }
    sandbox.show('destroying');
    await suspendJobs(sandbox, link);
    return findLosses(sandbox, link, task, { files: !this.detaches && !keepsFiles(sandbox) });
  }

  private async endOurJobs(): Promise<void> {
    const { link } = this.sandbox.connection;
    // No process has this id: the job is all that carries the sandbox's mark.
    const background = { pid: -1, tree: this.sandbox.tree };
    if (link) await endJobs(link, [...this.sandbox.jobs, background]);
  }

  private async delete(): Promise<void> {
    const { sandbox, task } = this;
    sandbox.show('destroying');
    task.progress('Deleting');
    // On a computer that outlives the sandbox, what was suspended would otherwise stay so for good.
    const keepsShells =
      sandbox.connection.link?.capabilities.persistentTerminals.available && sandbox.record.isolated;
    if (!keepsShells && sandbox.record.suspended.length > 0) {
      if (!(await verifyIdentity(sandbox))) return;
      await sandbox.attempt('end its programs', () => this.endOurJobs());
    }
    // Sync must not watch the files go.
    await sandbox.connection.close();
    await sandbox.store({ phase: 'deleting' });
    const candidate = await verifyIdentity(sandbox);
    if (!candidate) return;
    task.signal.throwIfAborted();
    await sandbox.provider.destroy({ ...sandbox.ref, id: candidate.id });

    for (const milliseconds of CONFIRM_DELAYS_MS) {
      await delay(milliseconds);
      const remaining = await findCandidates(sandbox).catch(async (cause: unknown) => {
        const reason = `${sandbox.name} was deleted, but that could not be confirmed: ${messageOf(cause)}`;
        await bury(sandbox, reason);
        throw new SandpiperError('unavailable', `${reason} Destroy it again to finish.`, { cause });
      });
      if (!remaining.some((other) => isOurs(sandbox, other))) return;
    }
    throw new SandpiperError('failed', `${sandbox.name} is still there after it was deleted. Try again.`);
  }

  /** Returns a sentence on what could not be restored, or nothing. */
  private async restore(): Promise<string> {
    const { sandbox } = this;
    const { connection } = sandbox;
    if (sandbox.gone) return '';
    try {
      if (sandbox.record.phase !== 'ready') await sandbox.store({ phase: 'ready' });
      if (connection.link && !connection.link.sandbox.closed.aborted) {
        sandbox.show('running');
        await continueSuspended(sandbox, connection.link);
      } else if (sandbox.state === 'destroying') {
        connection.rewound = true;
        void connection.refresh();
      }
      return '';
    } catch (error) {
      return ` Its programs could not be continued: ${messageOf(error)}`;
    }
  }

  private async giveUp(error: unknown): Promise<DestroyResult> {
    const { sandbox } = this;
    if (this.detaches) {
      await forget(this.registry, sandbox);
      return { outcome: 'detached', losses: [] };
    }
    await sandbox.store({ phase: 'deleting' });
    await bury(sandbox, messageOf(error));
    const warning =
      `${sandbox.name} may still exist, as ${sandbox.record.id}: ${messageOf(error)} ` +
      'Its name is free, and Sandpiper will go on trying to delete it.';
    return { outcome: 'destroyed', losses: [], warning };
  }
}
