import { existsSync } from 'node:fs';
import path from 'node:path';
import type { SandboxInfo } from '../client/api';
import { findSandbox } from '../client/find-sandbox';
import type { FileChange } from '../client/patch/change';
import { gitPatch } from '../client/patch/git-patch';
import { describeWait, hidesFolder, pendingAt, readChanges } from '../client/patch/pending';
import { readableDiff, visible, type DiffLine } from '../client/patch/readable';
import { joinPath } from '../sandbox/paths';
import type { PendingChange } from '../sandbox/sync';
import { showsColour } from './console';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { page, writeAll } from './pager';
import { workspacePath } from './workspace-path';

const COLOURS: Partial<Record<DiffLine['role'], number>> = {
  title: 1,
  note: 33,
  hunk: 36,
  removed: 31,
  added: 32,
};

/** Held changes and conflicts: for reading on a terminal, and otherwise for `git apply`. */
export async function showDiff(invocation: Invocation, name: string, given: string[] = []): Promise<number> {
  const { console } = invocation;
  const client = await invocation.service();
  const pending = await pendingAt(client, name, given.map(workspacePath));
  const sync = (await findSandbox(client.call, name))?.sync;
  if (pending.length === 0) console.note(`No changes are waiting${whyNone(name, sync)}`);
  const problems = new Set<string>();

  async function* each<T>(render: (change: FileChange, pending: PendingChange) => T): AsyncIterable<T> {
    for await (const read of readChanges(client, name, pending)) {
      if ('problem' in read) problems.add(read.problem);
      else yield render(read.change, read.pending);
    }
  }
  if (process.stdout.isTTY) {
    await page(invocation, () => each((change, one) => `${renderChange(change, one)}\n`));
  } else {
    const prefix = sync ? wayFromRepository(sync.folder) : '';
    const patches = each((change, one) => {
      if (hidesFolder(one)) {
        problems.add(
          `${one.path} is left out: a patch cannot hold a conflict with a folder. Use "sandpiper resolve ${name} PATH".`,
        );
        return '';
      }
      const patch = gitPatch({ ...change, path: joinPath(prefix, change.path) });
      if (patch.length === 0) console.warn(`${change.path} is a folder, which a patch cannot hold.`);
      return patch;
    });
    await writeAll(process.stdout, patches);
  }
  for (const problem of problems) console.warn(problem);
  return problems.size > 0 ? EXIT.failed : EXIT.done;
}

/** With the reason under its title, and in colour if stdout shows that. */
export function renderChange(change: FileChange, pending: PendingChange): string {
  const hasColour = showsColour(process.stdout);
  const highlight = (spelling: string) => (hasColour ? `\x1b[7m${spelling}\x1b[27m` : spelling);
  const lines = readableDiff(change, { highlight });
  lines.splice(1, 0, { role: 'note', text: visible(describeWait(pending)) });
  return lines
    .map(({ role, text }) =>
      hasColour && COLOURS[role] ? `\x1b[${COLOURS[role]}m${text}\x1b[m\n` : `${text}\n`,
    )
    .join('');
}

function whyNone(name: string, sync: SandboxInfo['sync']): string {
  if (sync?.mode === 'push') return ': in push mode, none comes back';
  return sync?.watch === false ? ` as of the last "sandpiper sync ${name}"` : '';
}

/** `git apply` takes paths from the repository's top, and passes over the others without a word. */
function wayFromRepository(folder: string): string {
  for (let top = folder; top !== path.dirname(top); top = path.dirname(top))
    if (existsSync(path.join(top, '.git'))) return path.relative(top, folder).split(path.sep).join('/');
  return '';
}
