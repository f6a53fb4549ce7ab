// Commits that go to a sandbox, and that come from one.
import type { Readable } from 'node:stream';
import { SandpiperError } from '../../sandbox/errors';
import { asLines } from './entries';
import type { Repository } from './repository';

const LIST_OBJECTS = ['rev-list', '--objects', '--missing=allow-any', '--stdin'];

/** For `--stdin`: what `wanted` reach and `had` do not. */
export function range(wanted: string[], had: string[]): string {
  return asLines([...wanted, ...had.map((id) => `^${id}`)]);
}

export function isPartial({ config }: Repository): boolean {
  const isPromisor = (remote: string) => config.flag(`remote.${remote}.promisor`);
  return (
    config.value('extensions.partialclone') !== undefined || config.subsections('remote').some(isPromisor)
  );
}

/** Those of these ids that name a commit here, reachable or not. */
export async function existingCommits(repository: Repository, ids: readonly string[]): Promise<string[]> {
  // In a partial clone, `cat-file` would try to download the others.
  const listing = ['rev-list', '--no-walk', '--ignore-missing', '--missing=allow-any', '--stdin'];
  const found = new Set(ids.length > 0 ? await repository.lines(listing, { input: asLines(ids) }) : []);
  return ids.filter((id) => found.has(id));
}

/** Those of these commits that `refs` do not reach. By default, those that nothing here would keep. */
export async function unreached(
  repository: Repository,
  ids: readonly string[],
  refs = ['--all'],
): Promise<Set<string>> {
  const existing = await existingCommits(repository, ids);
  const lacking = new Set(ids);
  if (existing.length === 0) return lacking;
  const loose = new Set(
    await repository.lines(['rev-list', '--stdin', '--not', ...refs], { input: asLines(existing) }),
  );
  for (const id of existing) if (!loose.has(id)) lacking.delete(id);
  return lacking;
}

export async function countCommits(repository: Repository, commit: string, not: string[]): Promise<number> {
  return Number(await repository.git(['rev-list', '--count', commit, '--not', ...not]));
}

export interface Tag {
  id: string;
  ref: string;
}

/** The tags in a commit's history. */
export async function tagsOf(repository: Repository, commit: string): Promise<Tag[]> {
  const listing = ['for-each-ref', `--merged=${commit}`, '--format=%(objectname) %(refname)', 'refs/tags'];
  return (await repository.lines(listing)).map((line) => {
    const [id = '', ref = ''] = line.split(' ');
    return { id, ref };
  });
}

/** The objects that `wanted` reach and `had` do not, as far as this clone has them. */
export async function* pack(
  repository: Repository,
  wanted: string[],
  had: string[],
): AsyncIterable<Uint8Array> {
  const packing = ['pack-objects', '--stdout', '--quiet', '--delta-base-offset'];
  const input = range(wanted, had);
  if (!isPartial(repository)) {
    yield* repository.stream([...packing, '--revs'], { input });
    return;
  }
  // `pack-objects` cannot walk past a missing tree by itself.
  const objects = await repository.bytes(LIST_OBJECTS, { input });
  yield* repository.stream([...packing, '--missing=allow-any'], { input: objects });
}

/** The raw paths of the objects that `wanted` reach and `had` do not. Of files that are alike, one is named. */
export async function pathsIn(repository: Repository, wanted: string[], had: string[]): Promise<string[]> {
  const paths = new Set<string>();
  let rest = '';
  for await (const part of repository.stream(LIST_OBJECTS, { input: range(wanted, had) })) {
    const lines = (rest + Buffer.from(part).toString('latin1')).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) if (line.includes(' ')) paths.add(line.slice(line.indexOf(' ') + 1));
  }
  return [...paths];
}

/** Unlike `git fetch`, it checks every object. */
export async function takePack(repository: Repository, input: Readable): Promise<void> {
  const check = isPartial(repository) ? '--fsck-objects' : '--strict';
  await repository.git(['index-pack', '--stdin', check], { input });
}

/** Throws unless all that these commits need is here. */
export async function checkComplete(repository: Repository, commits: string[]): Promise<void> {
  if ((await existingCommits(repository, commits)).length < commits.length)
    throw new SandpiperError('damaged', 'The sandbox did not send the commits that it named. Try again.');
  const missing = isPartial(repository) ? ['--missing=allow-promisor'] : [];
  await repository.git(['rev-list', '--objects', '--quiet', ...missing, '--stdin', '--not', '--all'], {
    input: asLines(commits),
  });
}

/** Moves `sandpiper/NAME` forward if that drops no commit and no work tree has it. Otherwise, takes the next free name. */
export async function branchFor(repository: Repository, name: string, commit: string): Promise<string> {
  const format = '--format=%(refname:lstrip=2) %(objectname) %(worktreepath)';
  const branches = new Map<string, { id?: string; isCheckedOut: boolean }>();
  for (const line of await repository.lines(['for-each-ref', format, 'refs/heads'])) {
    // Some disks would take two spellings for one branch.
    const [branch = '', id, workTree] = line.split(' ');
    branches.set(branch.toLowerCase(), { id, isCheckedOut: !!workTree });
  }
  // Git cannot have a branch and a folder of branches by one name.
  const base = branches.has('sandpiper') ? `sandpiper-${name}` : `sandpiper/${name}`;
  for (let number = 1; ; number++) {
    const branch = number === 1 ? base : `${base}-${number}`;
    const key = branch.toLowerCase();
    if ([...branches.keys()].some((other) => other.startsWith(`${key}/`))) continue;
    const { id = '', isCheckedOut = false } = branches.get(key) ?? {};
    if (isCheckedOut || (id && (await countCommits(repository, id, [commit])) > 0)) continue;
    await repository.git(['update-ref', '-m', 'Fetched from a sandbox', `refs/heads/${branch}`, commit, id]);
    return branch;
  }
}
