// Hooks, remotes and credentials never cross between the two repositories, and only checked objects come home.
import pLimit, { type LimitFunction } from 'p-limit';
import * as z from 'zod';
import type { FetchedCommits } from '../../../client/git';
import { flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Task } from '../../contract/task';
import { commitPending } from './commit-pending';
import { withoutCommitted } from './committed';
import { GitContext, type Uses } from './context';
import { fetchCommits } from './fetch';
import { mergeCommits } from './merge';
import { followBranch, sendHistory } from './send';

const mergeRequest = z.object({ branch: text, accept: text, withoutHeld: flag, uncommitted: flag }).partial();

export function gitFeature(
  service: Pick<ServiceContext, 'sandbox' | 'sandboxes' | 'perSandbox'>,
  uses: Uses,
) {
  const parts = service.perSandbox((): SandboxPart & { queue: LimitFunction } => ({ queue: pLimit(1) }));

  /** One call at a time works on a sandbox's repository. */
  function withGit<T>(
    sandbox: SandboxContext,
    task: Task,
    work: (context: GitContext) => Promise<T>,
  ): Promise<T> {
    return parts.of(sandbox).queue(async () => work(await GitContext.open(uses, sandbox, task)));
  }

  /** Sync takes the merged files to the folder's other sandboxes, whose next commits must not claim them. */
  async function updateOthers(merged: SandboxContext, task: Task): Promise<void> {
    const others = service.sandboxes.filter(
      (other) =>
        other !== merged &&
        other.record.sync?.folder === merged.record.sync?.folder &&
        other.record.sync?.watch &&
        other.readySession?.capabilities.git.available,
    );
    await Promise.all(
      others.map((other) =>
        other.attempt('send the merged commits', () => withGit(other, task, followBranch)),
      ),
    );
  }

  const feature = {
    calls: {
      /** Gives the sandbox the synced repository's current branch. */
      sendHistory: slowCall([text], ([name], task) => withGit(service.sandbox(name), task, sendHistory)),
      /** Undefined if the sandbox has no commit that the repository lacks. */
      fetchCommits: slowCall([text], async ([name], task): Promise<FetchedCommits | undefined> => {
        const [first, ...others] = (await withGit(service.sandbox(name), task, fetchCommits)).fetched;
        return first && { ...first, others };
      }),
      /** Fetches, and merges into the current branch. Throws `refused`, with nothing changed, if work is in the way. */
      mergeCommits: slowCall([text, mergeRequest], async ([name, request], task) => {
        const sandbox = service.sandbox(name);
        const result = await withGit(sandbox, task, async (context) => {
          if (request.uncommitted) await commitPending(context);
          return mergeCommits(context, request);
        });
        if (result.outcome === 'merged') await updateOthers(sandbox, task);
        return result;
      }),
    },
  } satisfies Feature;
  return { ...feature, withoutCommitted };
}

export type GitFeature = ReturnType<typeof gitFeature>;
