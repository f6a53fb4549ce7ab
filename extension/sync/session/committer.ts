// Stores the agreed state, once both sides have flushed what it speaks of.
import pLimit, { type LimitFunction } from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import type { Reconciler } from './reconciler';
import type { SyncSession } from './sync-session';

/** A commit takes time in proportion to the folder, so a large one commits less often. */
const MS_PER_ENTRY = 0.1;

export class Committer {
  private readonly commits = pLimit(1);
  private timer: NodeJS.Timeout | undefined;

  /** `exclusively` runs something between passes. */
  constructor(
    private readonly reconciler: Reconciler,
    private readonly exclusively: LimitFunction,
    private readonly commitMs: number,
    private readonly log: (line: string) => void,
  ) {}

  later(session: SyncSession): void {
    const { state } = this.reconciler;
    if (this.timer || state.isCommitted || session.stopped.aborted) return;
    this.timer = setTimeout(
      () => void this.attempt(session),
      Math.max(this.commitMs, state.entries.size * MS_PER_ENTRY),
    );
  }

  /** Failing loses nothing: the journal covers what is not committed. */
  async attempt(session: SyncSession): Promise<void> {
    try {
      await this.now(session);
    } catch (error) {
      this.log(`The state of sync could not be stored: ${messageOf(error)}`);
    }
  }

  now(session: SyncSession): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { state, unresolved, rules } = this.reconciler;
    return this.commits(async () => {
      const store = await this.exclusively(async () => {
        if (state.isCommitted) return undefined;
        if (!session.concurrent) await session.files.sandbox.flush();
        return state.prepareCommit({ summary: unresolved.summary(), ignoreFiles: rules.texts() });
      });
      if (!store) return;
      // Passes go on meanwhile.
      await Promise.all([session.files.local.flush(), session.concurrent && session.files.sandbox.flush()]);
      await store();
    });
  }
}
