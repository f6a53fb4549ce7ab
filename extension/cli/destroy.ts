import type { DestroyRequest, Loss } from '../client/api';
import { hasCode, SandpiperError } from '../sandbox/errors';
import type { Console } from './console';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';

export interface DestroyFlags {
  yes?: boolean;
  force?: boolean;
  deleteAdopted?: boolean;
}

export async function destroy(invocation: Invocation, name: string, flags: DestroyFlags): Promise<number> {
  const { console } = invocation;
  const asks = !flags.yes && !flags.force;
  const request: DestroyRequest = { force: flags.force, deleteAdopted: flags.deleteAdopted };
  const confirm = async (losses: Loss[]) => {
    if (!console.canAsk) {
      throw new SandpiperError(
        'usage',
        `There is no terminal to ask on. Pass --yes to destroy ${name} unasked.`,
      );
    }
    reportLosses(console, losses);
    const discarding = losses.some(({ blocking }) => blocking) ? ', and discard all that' : '';
    if (discarding) console.note(`To save files first, answer no and run "sandpiper export ${name} DIR".`);
    if (!(await console.confirm(`Destroy ${name}${discarding}?`))) {
      throw new SandpiperError('failed', `${name} was not destroyed.`);
    }
    request.accepted = losses;
  };

  if (asks) {
    const found = await invocation
      .task((call, task) => call.losses(name, task))
      // The destroy tells a name that never was from one that is gone already.
      .catch((error: unknown) => (hasCode(error, 'not-found') ? undefined : Promise.reject(error as Error)));
    request.identity = found?.identity;
    if (found) await confirm(found.losses);
  }

  for (;;) {
    const result = await invocation.task((call, task) => call.destroy(name, request, task));
    if (result.outcome !== 'would-lose') {
      if (!asks) reportLosses(console, result.losses);
      if (result.warning) console.warn(result.warning);
      console.print(
        {
          destroyed: `Destroyed ${name}`,
          detached: `Detached from ${name}, and left its files where they are`,
          absent: `${name} is gone already`,
        }[result.outcome],
      );
      return EXIT.done;
    }
    if (!asks) {
      console.warn(`${name} was not destroyed, because work would be lost.`);
      reportLosses(console, result.losses);
      console.note(`Save files with "sandpiper export ${name} DIR", or pass --force to discard them.`);
      return EXIT.failed;
    }
    console.note('There is more to lose now.');
    await confirm(result.losses);
  }
}

export function reportLosses(console: Console, losses: Loss[]): void {
  for (const { kind, summary, items } of losses) {
    if (kind === 'unknown') console.note(summary);
    else
      console.list(
        `${summary}:`,
        items.map((item) => item || '.'),
      );
    if (kind === 'repositories')
      console.note(
        '"sandpiper fetch-commits" brings commits home. An export saves each .git as sandbox.git.',
      );
  }
}
