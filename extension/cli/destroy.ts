import path from 'node:path';
import type { DestroyRequest, Loss } from '../client/api';
import { isSavable } from '../client/losses';
import { hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import { listed } from '../sandbox/text';
import type { Console } from './console';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { reportExport } from './sync';

export interface DestroyFlags {
  all?: boolean;
  yes?: boolean;
  save?: string;
  force?: boolean;
  deleteAdopted?: boolean;
}

export function destroyCommand(
  invocation: Invocation,
  name: string | undefined,
  flags: DestroyFlags,
): Promise<number> {
  if (flags.all && name === undefined) return destroyAll(invocation, flags);
  if (!flags.all && name !== undefined) return destroy(invocation, name, flags);
  const forced = flags.force && !flags.all ? ' With --force, the name is never implied.' : '';
  throw new SandpiperError('usage', `Give either a sandbox's name or --all.${forced}`);
}

/** It asks once for all, and again for each that has work to lose. One that is kept does not stop the rest. */
async function destroyAll(invocation: Invocation, flags: DestroyFlags): Promise<number> {
  const { console } = invocation;
  const { sandboxes } = await (await invocation.service()).call.state();
  if (sandboxes.length === 0) console.print('No sandboxes');
  else if (!flags.yes && !flags.force) {
    const names = listed(sandboxes.map(({ name }) => name));
    if (!console.canAsk) throw cannotAsk(names);
    if (!(await console.confirm(`Destroy ${names}?`)))
      throw new SandpiperError('failed', 'Nothing was destroyed.');
  }
  const kept = [];
  for (const { name, identity } of sandboxes) {
    const save = flags.save === undefined ? undefined : path.join(flags.save, name);
    const code = await destroy(invocation, name, { ...flags, save }, identity).catch((error: unknown) => {
      if (invocation.interrupted.aborted) throw error;
      console.warn(messageOf(error));
      return EXIT.failed;
    });
    if (code !== EXIT.done) kept.push(name);
  }
  if (kept.length === 0) return EXIT.done;
  console.warn(`Not destroyed: ${listed(kept)}.`);
  return EXIT.failed;
}

function cannotAsk(names: string): SandpiperError {
  return new SandpiperError(
    'usage',
    `There is no terminal to ask on. Pass --yes to destroy ${names} unasked.`,
  );
}

/** With `identity`, a newer sandbox of the same name is left alone. */
async function destroy(
  invocation: Invocation,
  name: string,
  flags: DestroyFlags,
  identity?: string,
): Promise<number> {
  const { console } = invocation;
  const asks = !flags.yes && !flags.force;
  const request: DestroyRequest = { identity, force: flags.force, deleteAdopted: flags.deleteAdopted };
  const saveHint = `To save files first, run "sandpiper destroy ${name} --save DIR"`;
  const confirm = async (losses: Loss[], saveIn?: string) => {
    if (!console.canAsk) throw cannotAsk(name);
    reportLosses(console, name, losses);
    const unsaved = losses.filter((loss) => saveIn === undefined || !isSavable(loss));
    if (unsaved.some(isSavable)) console.note(`${saveHint}.`);
    const discarding = unsaved.some(({ blocking }) => blocking) ? ', and discard all that' : '';
    const question =
      saveIn === undefined
        ? `Destroy ${name}${discarding}?`
        : `Save those files in ${saveIn}, and destroy ${name}?`;
    if (!(await console.confirm(question))) throw new SandpiperError('failed', `${name} was not destroyed.`);
    request.accepted = losses;
  };

  if (asks || flags.save !== undefined) {
    const found = await invocation
      .task((call, task) => call.losses(name, task))
      // Left to the destroy, which can tell an unknown name from a sandbox that is gone already.
      .catch((error: unknown) => (hasCode(error, 'not-found') ? undefined : Promise.reject(error as Error)));
    request.identity ??= found?.identity;
    const isAgreed = flags.all && !found?.losses.some(({ blocking }) => blocking);
    if (found && asks && !isAgreed) await confirm(found.losses, flags.save);
    if (found && flags.save !== undefined) {
      await save(invocation, name, flags.save, found.losses);
      request.accepted ??= found.losses.filter(isSavable);
    }
  }

  for (;;) {
    const result = await invocation.task((call, task) => call.destroy(name, request, task));
    if (result.outcome !== 'would-lose') {
      if (!asks || !request.accepted) reportLosses(console, name, result.losses);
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
      reportLosses(console, name, result.losses);
      console.note(`${saveHint}. To discard it all, pass --force.`);
      return EXIT.failed;
    }
    console.note('There is more to lose now.');
    await confirm(result.losses);
  }
}

/** Throws unless all of it was saved, with --force too. */
async function save(invocation: Invocation, name: string, folder: string, losses: Loss[]): Promise<void> {
  const { console } = invocation;
  const unknown = losses.find(({ kind, items }) => kind === 'unknown' && !items.includes('programs'));
  if (unknown) throw new SandpiperError('failed', `${name} was not destroyed. ${unknown.summary}`);
  if (!losses.some(isSavable)) return console.note('There are no files to save.');
  const result = await invocation.task((call, task) =>
    call.saveLosses(name, path.resolve(folder), losses, task),
  );
  reportExport(console, folder, result);
  if (result.failed.length > 0) {
    throw new SandpiperError('failed', `${name} was not destroyed, because not everything could be saved.`);
  }
}

export function reportLosses(console: Console, name: string, losses: Loss[]): void {
  for (const { kind, summary, items } of losses) {
    if (kind === 'unknown' || kind === 'unchecked') console.note(summary);
    else
      console.list(
        `${summary}:`,
        items.map((item) => item || '.'),
      );
    if (kind === 'repositories' && items.includes('.git'))
      console.note(
        `"sandpiper fetch-commits ${name}" brings its commits home, and "sandpiper merge ${name}" merges them too.`,
      );
  }
}
