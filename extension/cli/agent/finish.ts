// What follows an agent's run: its report, and the choice to look at its work, merge it or discard it.
import { canComeHome, describeWork, findWork, isAllHome, type Work } from '../../client/agents/work';
import type { BootResult } from '../../client/api';
import { messageOf } from '../../sandbox/errors';
import { reportLosses } from '../destroy';
import { showDiff } from '../diff';
import { EXIT } from '../exit-codes';
import type { Invocation } from '../invocation';

/** `again` is the command that goes on in this sandbox. Whatever fails here, the sandbox is kept. */
export async function finishAgent(
  invocation: Invocation,
  sandbox: BootResult,
  again: string,
): Promise<number> {
  const { console } = invocation;
  const { name } = sandbox;
  try {
    const work = await invocation.task((call, task) => findWork(call, name, task), { cancellable: false });
    if (console.canAsk) return await offerChoices(invocation, name, work, again);
    if (isAllHome(work) && sandbox.outcome === 'created') return await discard(invocation, name, work);
    return keep(invocation, name, work, again);
  } catch (error) {
    console.warn(`${name} is kept: ${messageOf(error)}`);
    return EXIT.failed;
  }
}

async function offerChoices(
  invocation: Invocation,
  name: string,
  work: Work,
  again: string,
): Promise<number> {
  const { console } = invocation;
  const message = `${name} has ${describeWork(work)}.`;
  // Enter takes the first, and "d" the first that starts with it.
  const choices = canComeHome(work) ? ['diff', 'keep', 'discard'] : ['keep', 'discard'];
  for (;;) {
    const choice = (await console.choose({ message, choices })) ?? 'keep';
    if (choice === 'keep') return keep(invocation, name, work, again);
    if (choice === 'diff') await showDiff(invocation, name);
    else if (await confirmDiscard(invocation, name, work)) return discard(invocation, name, work);
  }
}

async function confirmDiscard({ console }: Invocation, name: string, work: Work): Promise<boolean> {
  if (isAllHome(work)) return true;
  reportLosses(console, name, work.losses);
  return console.confirm(`Destroy ${name}, and discard all that?`);
}

async function discard(invocation: Invocation, name: string, { identity, losses }: Work): Promise<number> {
  const result = await invocation.task(
    (call, task) => call.destroy(name, { identity, accepted: losses }, task),
    {
      cancellable: false,
    },
  );
  if (result.outcome === 'would-lose')
    throw new Error(`there is more to lose now. See "sandpiper destroy ${name}".`);
  invocation.console.note(`Destroyed ${name}.`);
  return EXIT.done;
}

function keep({ console }: Invocation, name: string, work: Work, again: string): number {
  console.list(`${name} is kept, with ${describeWork(work)}. You can run:`, [
    ...(work.pending.length > 0 ? [`sandpiper diff ${name}`] : []),
    again,
    `sandpiper destroy ${name}`,
  ]);
  return EXIT.done;
}
