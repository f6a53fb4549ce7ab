// Hooks, remotes and credentials never cross between the two repositories, and only checked objects come home.
import * as z from 'zod';
import type { FetchedCommits } from '../../../client/git';
import { Repository } from '../../../host/repository/repository';
import { flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import { GitContext, type Uses } from './context';
import { fetchCommits } from './fetch';
import { mergeCommits } from './merge';
import { sendHistory } from './send';
import { lacking, listTips } from './tips';

const mergeRequest = z.object({ branch: text, accept: text, withoutHeld: flag }).partial();

export function gitFeature(service: Pick<ServiceContext, 'sandbox'>, uses: Uses) {
  const open = (name: string, task: Task) => GitContext.open(uses, service.sandbox(name), task);
  const feature = {
    calls: {
      /** Gives the sandbox the synced repository's current branch. */
      sendHistory: slowCall([text], async ([name], task) => sendHistory(await open(name, task))),
      /** Undefined if the sandbox has no commit that the repository lacks. */
      fetchCommits: slowCall([text], async ([name], task): Promise<FetchedCommits | undefined> => {
        const [first, ...others] = (await fetchCommits(await open(name, task))).fetched;
        return first && { ...first, others };
      }),
      /** Fetches, and merges into the current branch. Throws `refused`, with nothing changed, if work is in the way. */
      mergeCommits: slowCall([text, mergeRequest], async ([name, request], task) =>
        mergeCommits(await open(name, task), request),
      ),
    },
  } satisfies Feature;
  return { ...feature, isRepositoryHome };
}

export type GitFeature = ReturnType<typeof gitFeature>;

/** Whether the repository here holds every commit of the workspace's. */
async function isRepositoryHome(sandbox: SandboxContext, session: SandboxSession): Promise<boolean> {
  const { sync } = sandbox.record;
  if (!sync || !session.capabilities.git.available) return false;
  try {
    const tips = await listTips(session);
    const repository = await Repository.open(sync.folder, sandbox.environment);
    return !!tips && (await lacking(repository, tips)).length === 0;
  } catch {
    return false;
  }
}
