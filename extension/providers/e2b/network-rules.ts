// E2B takes no rules while a sandbox is paused, and resumes it with the old ones. The list may shrink meanwhile, so
// every host is closed across a pause, until the service sends the list again.
import pLimit from 'p-limit';
import type { SandboxRef } from '../../sandbox/provider';
import { type Account, type Details, isAdopted } from './account';
import { destinations } from './destinations';
import { idOf } from './failures';

/** An adopted sandbox keeps the rules that its maker gave it. */
function hasOurRules(account: Account, ref: SandboxRef, details: Details): boolean {
  return !account.options.internet && !isAdopted(ref, details);
}

/** `details` may be from before a resume. */
export async function closeAllHosts(account: Account, ref: SandboxRef, details: Details): Promise<void> {
  if (hasOurRules(account, ref, details) && details.network?.allowOut?.length)
    await account.allowOnly(details.sandboxID, []);
}

/** Keeps one sandbox's list until E2B has taken it. */
export class NetworkRules {
  private unsent?: readonly string[];
  /** Or an earlier list could arrive last. */
  private readonly inTurn = pLimit(1);

  set(entries: readonly string[]): void {
    this.unsent = destinations(entries);
  }

  /** Whatever the details say: E2B changes its record before the machine, and leaves it so if that fails. */
  send(account: Account, ref: SandboxRef): Promise<void> {
    return this.inTurn(async () => {
      const hosts = this.unsent;
      if (!hosts) return;
      const details = await account.details(idOf(ref));
      if (details?.state === 'running' && hasOurRules(account, ref, details))
        await account.allowOnly(details.sandboxID, hosts);
      if (this.unsent === hosts) this.unsent = undefined;
    });
  }
}
