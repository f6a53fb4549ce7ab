// Only objects cross between the two repositories: never hooks, configuration or credentials.
import { mkdtemp, open, rm } from 'node:fs/promises';
import path from 'node:path';
import { Repository } from '../../../host/repository';
import { SandpiperError } from '../../../sandbox/errors';
import { slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';
import type { SyncFeature } from '../sync';

const LARGEST_BUNDLE_BYTES = 2 * 2 ** 30;

// Whatever the host is known to have is under refs/remotes/host/. A second sending leaves the sandbox's branch alone.
const RECEIVE = `
set -e
branch=$1 commit=$2; shift 2
[ -e .git ] || git -c init.defaultBranch="$branch" init -q
[ $# = 0 ] || printf '%s\\n' "$@" > .git/shallow
git index-pack --stdin >/dev/null
git update-ref "refs/remotes/host/$branch" "$commit"
git rev-parse -q --verify HEAD >/dev/null || { git symbolic-ref HEAD "refs/heads/$branch"; git update-ref HEAD "$commit"; git read-tree HEAD; }
git config user.email >/dev/null || { git config user.name Sandbox; git config user.email sandbox@sandpiper.invalid; }`;

const BUNDLE = `
[ -e .git ] || { echo 'The sandbox has no repository. Send it the history first.' >&2; exit 1; }
new=$(git rev-list -n 1 HEAD --not --remotes=host) || exit
[ -z "$new" ] || git bundle create -q - HEAD --not --remotes=host`;

const UNFETCHED = `[ -n "$(git rev-list -n 1 --remotes=host)" ] && git rev-list -n 1 --all --not --remotes=host`;

interface Uses {
  sync: Pick<SyncFeature, 'engineOf'>;
  commands: Pick<CommandsFeature, 'runScript'>;
}

export function gitFeature(service: Pick<ServiceContext, 'sandbox'>, uses: Uses) {
  const feature = {
    calls: {
      /** Gives the sandbox the synced repository's current branch. */
      sendHistory: slowCall([text], ([name], task) => sendHistory(service.sandbox(name), uses, task)),
      /** Undefined if the sandbox has no commit that the repository lacks. */
      fetchCommits: slowCall([text], ([name], task) => fetchCommits(service.sandbox(name), uses, task)),
    },
  } satisfies Feature;
  return { ...feature, isRepositoryHome };
}

export type GitFeature = ReturnType<typeof gitFeature>;

async function sendHistory(
  sandbox: SandboxContext,
  { sync, commands }: Uses,
  task: Task,
): Promise<{ branch: string }> {
  const repository = await repositoryOf(sandbox);
  const { branch, commit, shallow } = await repository.head();
  await sandbox.use(task);
  await (await sync.engineOf(sandbox)).settle();
  task.progress('Sending the history');
  const input = repository.pack(commit);
  await commands.runScript(
    sandbox,
    { script: RECEIVE, args: [branch, commit, ...shallow], input, limitBytes: 2 ** 20 },
    task,
  );
  return { branch };
}

async function fetchCommits(sandbox: SandboxContext, { commands }: Uses, task: Task) {
  const repository = await repositoryOf(sandbox);
  const folder = await mkdtemp(path.join(sandbox.folder, 'bundle-'));
  const bundle = await open(path.join(folder, 'commits.bundle'), 'w+');
  try {
    task.progress('Fetching commits');
    const onOutput = (data: Uint8Array) => bundle.appendFile(data);
    const { truncated } = await commands.runScript(
      sandbox,
      { script: BUNDLE, onOutput, limitBytes: LARGEST_BUNDLE_BYTES },
      task,
    );
    if (truncated)
      throw new SandpiperError('refused', 'The commits hold more than 2 GB, so they were not fetched.');
    if ((await bundle.stat()).size === 0) return undefined;

    const { commit, commits } = await repository.takeBundle(bundle);
    const branch = await repository.branchFor(`sandpiper/${sandbox.name.replaceAll('.', '-')}`, commit);
    const script = 'git update-ref "refs/remotes/host/fetched-$1" "$1"';
    await commands.runScript(sandbox, { script, args: [commit], limitBytes: 2 ** 20 }, task);
    return { branch, commits };
  } finally {
    await bundle.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** Whether the workspace's repository is one that we sent, and all of its commits have come home. */
async function isRepositoryHome(session: SandboxSession): Promise<boolean> {
  if (!session.capabilities.git.available) return false;
  const { code, stdout } = await session.control(['sh', '-c', UNFETCHED]);
  return code === 0 && stdout.length === 0;
}

async function repositoryOf(sandbox: SandboxContext): Promise<Repository> {
  await sandbox.require('git', 'use git');
  if (sandbox.record.sync) return Repository.open(sandbox.record.sync.folder);
  throw new SandpiperError(
    'refused',
    `${sandbox.name} has no synced folder, and so no repository to share with.`,
  );
}
