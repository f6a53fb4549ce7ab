// `accept --patch`: shows each change, and decides about exactly the version that was shown.
import { createInterface } from 'node:readline';
import { pendingAt, readChanges } from '../client/patch/pending';
import { visible } from '../client/patch/readable';
import type { ServiceClient } from '../client/service-client';
import { hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import { ancestorsOf } from '../sandbox/paths';
import type { PendingChange } from '../sandbox/sync';
import { count } from '../sandbox/text';
import { meantBy, type Console } from './console';
import { renderChange } from './diff';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { remindOf } from './sync';
import { workspacePath } from './workspace-path';

const CHOICES = ['yes', 'no', 'discard', 'quit'];
const HELP =
  "yes takes the sandbox's version, no leaves it waiting, discard gives the sandbox yours, quit stops.";
/** A file that never stops changing is shown this often, and then left. */
const MAX_ROUNDS = 3;

export async function acceptPatch(invocation: Invocation, name: string, given: string[]): Promise<number> {
  const { console } = invocation;
  const client = await invocation.service();
  const listed = await pendingAt(client, name, given.map(workspacePath));
  // As with a plain accept, a conflict is settled only by naming it.
  let round = listed.filter(({ kind }) => given.length > 0 || kind === 'held');
  if (round.length === 0) console.print('No changes are held');
  const ask = asker(console);

  for (let rounds = 0; round.length > 0 && rounds < MAX_ROUNDS; rounds++) {
    const refused = await review(client, console, ask, name, round);
    if (refused.size === 0) break;
    const { pending } = await client.call.changes(name, true);
    round = pending.filter(
      ({ path, version, kind }) =>
        refused.has(path) && refused.get(path) !== version && (given.length > 0 || kind === 'held'),
    );
  }
  const paths = new Set(listed.map(({ path }) => path));
  const left = (await client.call.changes(name)).pending.filter(
    ({ path }) => !given.length || paths.has(path),
  );
  if (left.length === 0) return EXIT.done;
  remindOf(console, name, left);
  return EXIT.decision;
}

/** Returns the version of each path that could not be shown or settled, and none if the user quit. */
async function review(
  client: ServiceClient,
  console: Console,
  ask: (message: string) => Promise<string>,
  name: string,
  pending: PendingChange[],
): Promise<Map<string, string>> {
  const refused = new Map<string, string>();
  const groups = grouped(pending);
  for (const [at, [top, group]] of [...groups].entries()) {
    try {
      for await (const read of readChanges(client, name, group)) {
        if ('problem' in read) throw new SandpiperError('refused', read.problem);
        process.stdout.write(`${renderChange(read.change, read.pending)}\n`);
      }
      const within = group.length > 1 ? ` and ${count(group.length - 1, 'change')} in it` : '';
      const answer = await ask(`(${at + 1}/${groups.size}) Accept ${visible(top)}${within}?`);
      if (answer === 'quit') return new Map();
      if (answer === 'no') continue;
      const keep = answer === 'yes' ? 'sandbox' : 'local';
      const shown = group.map(({ path, version }) => ({ path, version }));
      for (const path of await client.call.decide(name, keep, shown))
        console.print(`Kept the ${keep} version of ${path}`);
    } catch (error) {
      if (!hasCode(error, 'refused', 'not-found')) throw error;
      console.warn(messageOf(error));
      for (const { path, version } of group) refused.set(path, version);
    }
  }
  return refused;
}

/** A folder that replaces a file, or gives way to one, is one change with all that it holds. */
function grouped(pending: PendingChange[]): Map<string, PendingChange[]> {
  const groups = new Map<string, PendingChange[]>();
  for (const change of pending) {
    const top = ancestorsOf(change.path).find((folder) => groups.has(folder)) ?? change.path;
    const group = groups.get(top);
    if (group) group.push(change);
    else groups.set(top, [change]);
  }
  return groups;
}

/** Without a terminal, each line of the input is an answer, as for `git add --patch`. Its end quits. */
function asker(console: Console): (message: string) => Promise<string> {
  let lines: AsyncIterator<string, undefined> | undefined;
  const readLine = async (message: string) => {
    if (console.canAsk) return console.ask({ message });
    console.note(message);
    lines ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
    return (await lines.next()).value;
  };
  return async (message) => {
    for (;;) {
      const choice = meantBy((await readLine(`${message} [${CHOICES.join('/')}]`)) ?? 'quit', CHOICES);
      if (choice) return choice;
      console.note(HELP);
    }
  };
}
