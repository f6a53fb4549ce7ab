// Stores the agreed state, once both sides have flushed what it speaks of.
import pLimit, { type LimitFunction } from 'p-limit';
import { messageOf } from '../../sandbox/errors';
import type { Link } from './sync-session';
import type { Reconciler } from './reconciler';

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

  later(link: Link): void {
    const { state } = this.reconciler;
    if (this.timer || state.isCommitted || link.stopped.aborted) return;
    this.timer = setTimeout(
      () => void this.attempt(link),
      Math.max(this.commitMs, state.entries.size * MS_PER_ENTRY),
    );
  }

  /** Failing loses nothing: the journal covers what is not committed. */
  async attempt(link: Link): Promise<void> {
    try {
      await this.now(link);
    } catch (error) {
      this.log(`The state of sync could not be stored: ${messageOf(error)}`);
    }
  }

  now(link: Link): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { state, findings, rules } = this.reconciler;
    return this.commits(async () => {
      const store = await this.exclusively(async () => {
        if (state.isCommitted) return undefined;
        if (!link.concurrent) await link.files.sandbox.flush();
        return state.prepareCommit({ summary: findings.summary(), ignoreFiles: rules.texts() });
      });
      if (!store) return;
      // Passes go on meanwhile.
      await Promise.all([link.files.local.flush(), link.concurrent && link.files.sandbox.flush()]);
      await store();
    });
  }
}
