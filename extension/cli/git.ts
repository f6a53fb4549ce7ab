// The commands that share git history with a sandbox.
import { Option, type Command } from 'commander';
import { describeFetched, describeMerge, notesOnHistory, type HeldMerge } from '../client/git';
import type { MergeRequest } from '../client/api';
import { listedBriefly } from '../sandbox/text';
import type { Console } from './console';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { commandAdder } from './subcommand';

export function addGitCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  const { console } = invocation;
  const command = commandAdder(program);

  command('send-history <name>', "give the sandbox the current branch's history").action(
    async (name: string) => {
      const sent = await invocation.task((call, task) => call.sendHistory(name, task));
      console.print(`Sent the history of ${sent.branch} to ${name}`);
      notesOnHistory(name, sent).forEach(console.note);
    },
  );
  command('fetch-commits <name>', "bring the sandbox's commits home as branches").action(
    async (name: string) => {
      const fetched = await invocation.task((call, task) => call.fetchCommits(name, task));
      console.print(fetched ? describeFetched(fetched) : 'There are no new commits');
    },
  );
  command('merge <name> [branch]', "merge the sandbox's commits into your current branch")
    .option('--uncommitted', 'first commit there the changes that are waiting for your review')
    .option('--accept <commit>', 'take the held changes of this commit, which you have seen')
    .addOption(new Option('--without-held', 'leave the held changes out').conflicts('accept'))
    .action(async (name: string, branch: string | undefined, flags: MergeRequest) =>
      finish(await merge(invocation, name, { ...flags, branch })),
    );
}

/** Shows held changes, and asks about them if it can. Returns the exit code. */
export async function merge(
  invocation: Invocation,
  name: string,
  request: MergeRequest = {},
): Promise<number> {
  const { console } = invocation;
  const result = await invocation.task((call, task) => call.mergeCommits(name, request, task));
  if (result.outcome === 'other-branch') {
    console.warn(
      `Nothing was merged, because the new commits are on ${listedBriefly(result.branches)}, which ${name} does not ` +
        `have checked out. Run "sandpiper merge ${name} BRANCH".`,
    );
    return EXIT.decision;
  }
  if (result.outcome !== 'held') {
    const [summary, ...notes] = describeMerge(name, result);
    console.print(summary);
    notes.forEach(console.note);
    return result.outcome === 'conflict' ? EXIT.decision : EXIT.done;
  }

  showHeld(console, result);
  const { branch } = request;
  const message = 'Merge with these changes, or leave them out?';
  const answer =
    console.canAsk && (await console.ask({ message, choices: ['merge', 'leave out', 'cancel'] }));
  if (answer === 'merge') return merge(invocation, name, { branch, accept: result.commit });
  if (answer === 'leave out') return merge(invocation, name, { branch, withoutHeld: true });
  console.warn(
    `Nothing was merged. Run it again with "--accept ${result.commit}" to take these changes, ` +
      'or with "--without-held" to leave them out.',
  );
  return EXIT.decision;
}

function showHeld(console: Console, { diff, wholeDiff, held }: HeldMerge): void {
  for (const line of diff.trimEnd().split(/\r?\n/)) console.print(line.replaceAll('\t', '    '));
  if (wholeDiff) console.note(`The diff goes on. "${wholeDiff}" shows all of it.`);
  console.list(
    'The commits hold changes that wait for your review:',
    held.map(({ path, reason }) => `${path}: ${reason}`),
  );
}
