// Brings the sandbox's commits home as branches.
import { open } from 'node:fs/promises';
import path from 'node:path';
import type { FetchedBranch } from '../../../client/git';
import {
  branchFor,
  checkComplete,
  countCommits,
  existingCommits,
  range,
  takePack,
} from '../../../host/repository/commits';
import { listIndex } from '../../../host/repository/entries';
import { SandpiperError } from '../../../sandbox/errors';
import type { GitContext } from './context';
import { isHead, lacking, listTips, type Tip, type Tips } from './tips';

const LARGEST_PACK_BYTES = 2 * 2 ** 30;
const MOST_BRANCHES = 200;

export async function fetchCommits(context: GitContext): Promise<{ tips: Tips; fetched: FetchedBranch[] }> {
  const tips = await listTips(context.session);
  if (tips) return { tips, fetched: await fetchWithSubmodules(context, tips) };
  throw new SandpiperError(
    'refused',
    `${context.sandbox.name} has no repository. Send it the history first.`,
  );
}

async function fetchWithSubmodules(context: GitContext, tips: Tips): Promise<FetchedBranch[]> {
  const fetched = await fetchTips(context, tips);
  for (const submodule of await context.submodules(await listIndex(context.repository))) {
    const inner = await listTips(context.session, submodule.at);
    if (inner) fetched.push(...(await fetchWithSubmodules(submodule, inner)));
  }
  return fetched;
}

async function fetchTips(context: GitContext, tips: Tips): Promise<FetchedBranch[]> {
  const { sandbox, repository, task, at } = context;
  const wanted = await lacking(repository, tips);
  const commits = [...new Set(wanted.map(({ commit }) => commit))];
  if (commits.length === 0) return [];
  if (commits.length > MOST_BRANCHES) {
    throw new SandpiperError(
      'refused',
      `${sandbox.name} has new commits on more than ${MOST_BRANCHES} branches, so none were fetched. Delete some there.`,
    );
  }

  task.progress('Fetching commits');
  const others = [...tips.sent.values(), ...tips.given, ...tips.own.map(({ commit }) => commit)];
  const had = await existingCommits(
    repository,
    others.filter((commit) => !commits.includes(commit)),
  );
  await download(context, range(commits, had));
  await checkComplete(repository, commits);

  const fetched: FetchedBranch[] = [];
  for (const tip of wanted) {
    const commits = await countCommits(repository, tip.commit, ['--all']);
    if (commits === 0) continue;
    const branch = await branchFor(repository, nameFor(sandbox.name, tip), tip.commit);
    fetched.push({ branch, commits, ...(at && { submodule: at }) });
  }
  return fetched;
}

function download(context: GitContext, revisions: string): Promise<void> {
  return context.withScratchFolder(async (folder) => {
    const file = await open(path.join(folder, 'commits.pack'), 'w+');
    try {
      const isWhole = await context.stream(
        'git pack-objects --revs --stdout --quiet',
        { input: revisions },
        LARGEST_PACK_BYTES,
        (data) => file.appendFile(data),
      );
      if (!isWhole)
        throw new SandpiperError('refused', 'The commits hold more than 2 GB, so they were not fetched.');
      const pack = file.createReadStream({ start: 0, autoClose: false });
      await takePack(context.repository, pack).finally(() => pack.destroy());
    } finally {
      await file.close();
    }
  });
}

function nameFor(sandbox: string, tip: Tip): string {
  const whole = isHead(tip) ? sandbox : `${sandbox}-${tip.name.slice(0, 60)}`;
  return whole.replace(/[^\w-]/g, '-');
}
