// Which files must go to the trash before steps are taken, and who wrote each.
import { targetOf, type Step } from '../plan/plan';
import { same } from '../state/entries';
import type { ReplacedFile } from '../trash/stash';
import type { ApplySetup } from './setup';

export function replacedFilesOf(steps: readonly Step[], { state, shared }: ApplySetup): ReplacedFile[] {
  return steps.flatMap((step): ReplacedFile[] => {
    const { path, to, decided } = step;
    const entry = targetOf(step);
    if (!entry || (to === 'sandbox' && !decided)) return [];
    const agreed = state.entries.get(path);
    const bySync =
      shared.written.get(path) === entry.stamp || (agreed?.bySync && same(entry, agreed.version));
    return [{ path, entry, author: to === 'sandbox' || bySync ? 'sandbox' : 'user' }];
  });
}
