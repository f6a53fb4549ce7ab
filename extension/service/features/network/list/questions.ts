import type { NetworkAnswer } from '../../../../client/model';
import { atMost } from '../../../../sandbox/waiting';

/** A request waits this long for the user, so that a prompt answer spares running the command again. */
const ANSWER_MS = 20_000;
/** A sandbox cannot bury the user in prompts. */
const MOST_OPEN = 3;

/**
 * The prompts of one sandbox. A window hides one that is left alone, so it counts as open only while requests wait
 * for it. The next request then asks again, and a late answer still holds.
 */
export class Questions {
  private readonly open = new Map<string, Promise<void>>();

  constructor(
    private readonly show: (entry: string) => Promise<NetworkAnswer | undefined>,
    private readonly onAnswer: (entry: string, answer: NetworkAnswer) => Promise<void>,
  ) {}

  /** Settles once an answer has taken effect, or none is to be expected. */
  async ask(entry: string): Promise<void> {
    if (!this.open.has(entry) && this.open.size < MOST_OPEN) {
      const answered = this.show(entry).then((answer) => answer && this.onAnswer(entry, answer));
      this.open.set(
        entry,
        atMost(ANSWER_MS, answered).then(() => void this.open.delete(entry)),
      );
    }
    await this.open.get(entry);
  }
}
