// SANDPIPER_GIT_RUNS sets how many merges are compared with git's own, and SANDPIPER_GIT_SEED which.
import { chmodSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { IndexLock } from '../../../extension/host/repository/index-lock';
import { Merge } from '../../../extension/host/repository/merge';
import { Repository } from '../../../extension/host/repository/repository';
import { temporaryFolder } from '../../support/folders';
import { GIT_ENVIRONMENT, here, IDENTIFY } from '../../support/git';
import { scaled } from '../../support/thorough';

const NAMES = ['a', 'b', 'd/c', 'new'];
const EDITS: ((file: string, side: string) => string)[] = [
  (file, side) => `sed -i '1s/.*/${side}/' ${file}`,
  (file, side) => `echo ${side} >> ${file}`,
  (file, side) => `printf '\\0${side}' > ${file}`,
  (file) => `rm -r ${file}`,
  (file) => `chmod +x ${file}`,
  (file, side) => `mv ${file} moved-by-${side}`,
  (file, side) => `rm -rf ${file}; mkdir ${file}; echo ${side} > ${file}/inner`,
  (file, side) => `rm -rf ${file}; ln -s ${side} ${file}`,
];
const edits = fc.array(fc.tuple(fc.nat(EDITS.length - 1), fc.constantFrom(...NAMES)), {
  minLength: 1,
  maxLength: 4,
});

const STATE = `git ls-files --stage; git status --porcelain --no-renames; git rev-parse -q --verify MERGE_HEAD || git log -1 --format='%T %P'
  find . -name .git -prune -o -type f -exec cksum {} + | sort`;

async function plan(folder: string, maxFiles = 100) {
  const commit = here(folder, 'git rev-parse other').trim();
  const incoming = { commit, label: 'other', message: 'Merge', maxFiles, hasArrived: () => false };
  return Merge.plan(await Repository.open(folder, GIT_ENVIRONMENT), temporaryFolder(), incoming);
}

async function merge(folder: string) {
  const repository = await Repository.open(folder, GIT_ENVIRONMENT);
  await IndexLock.during(repository, async (lock) => (await plan(folder)).apply(lock));
}

/** `cases` are tried on its arguments before the real one runs. */
function standInForGit(cases: string) {
  const real = here('/', 'command -v git').trim();
  const programs = temporaryFolder({ git: `#!/bin/sh\ncase " $* " in ${cases} esac\nexec '${real}' "$@"\n` });
  chmodSync(path.join(programs, 'git'), 0o755);
  vi.stubEnv('PATH', `${programs}${path.delimiter}${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function compare(ours: [number, string][], theirs: [number, string][], hasArrived: boolean) {
  const commit = (some: [number, string][], side: string) =>
    `${some.map(([edit, file]) => `(${EDITS[edit](file, side)}) || :`).join('\n')}
    git add -A; git commit -q --allow-empty -m ${side}`;
  const top = temporaryFolder();
  const folder = path.join(top, 'mine');
  const expected = here(
    top,
    `git init -q -b main mine; cd mine; ${IDENTIFY}; mkdir d; seq 1 20 > a; seq 21 40 > b; seq 41 60 > d/c
    git add .; git commit -qm base; git checkout -qb other
    ${commit(theirs, 'theirs')}; git checkout -q main
    ${commit(ours, 'ours')}
    echo mine > untracked; cp -a . ../gits; cd ../gits; git update-index -q --refresh
    git merge --no-edit other >/dev/null || :; ${STATE}`,
  );
  // As two-way sync would have, where only one side has touched a name.
  const own = theirs.map(([, file]) => file).filter((file) => !ours.some(([, other]) => other === file));
  if (hasArrived) here(folder, own.map((file) => `git restore -q --source other ${file} || :`).join('\n'));

  await merge(folder);
  expect(here(folder, STATE)).toBe(expected);
}

test('a merge leaves what "git merge" would, whatever sync has brought', { timeout: 3_600_000 }, () =>
  fc.assert(fc.asyncProperty(edits, edits, fc.boolean(), compare), {
    numRuns: Number(process.env.SANDPIPER_GIT_RUNS ?? scaled(6, 150)),
    seed: Number(process.env.SANDPIPER_GIT_SEED ?? 1),
    endOnFailure: true,
  }),
);

test('and so it does with a git that is older than 2.38', async () => {
  standInForGit(`*' version ') echo git version 2.34.1; exit ;; *' merge-tree '*) exit 129 ;;`);
  const conflicting: [number, string][] = [
    [0, 'a'],
    [2, 'b'],
  ];
  await compare(conflicting, [...conflicting, [5, 'd/c']], false);
});

/** `theirs` and `ours` are each committed on top of `base`. */
function forked(base: string, theirs: string, ours = ':') {
  const folder = temporaryFolder();
  const commit = 'git add -A; git commit -q --allow-empty -m work';
  here(
    folder,
    `git init -q -b main; ${IDENTIFY}; ${base}; ${commit}
    git checkout -qb other; ${theirs}; ${commit}; git checkout -q main; ${ours}; ${commit}`,
  );
  return folder;
}

test('a change is unseen if git moves it to another folder, or it only makes a file executable', async () => {
  const folder = forked(
    'mkdir ci; seq 20 > ci/old; echo 1 > hook; echo 1 > accepted',
    'echo theirs > ci/new; chmod +x hook; echo 2 > accepted; ln -s é one; ln -s "a\nb" two',
    'mv ci .husky',
  );
  here(folder, 'echo 2 > accepted');
  expect(await (await plan(folder)).unseen()).toMatchObject([
    { path: '.husky/new', target: undefined },
    { path: 'hook' },
    { path: 'one', target: 'é' },
    { path: 'two', target: 'a\nb' },
  ]);
});

test('a merge that runs out of room halfway says how to get the uncommitted edits back', async () => {
  const folder = forked('seq 9000 > a', "sed -i '1s/.*/theirs/' a");
  const before = here(folder, 'echo mine >> a; cat a');
  standInForGit(`*' read-tree -m -u '*) trap '' XFSZ; ulimit -f 8 ;;`);
  const { message } = await merge(folder).catch((error) => error);
  expect(here(folder, 'cat a')).not.toContain('mine');
  expect(message).toContain('uncommitted changes to a');
  expect(here(folder, `${/"(git restore .*) FILE"/.exec(message)[1]} a; cat a`)).toBe(before);
});

test('a merge may add as many files and folders as the limit allows, however small their objects are', async () => {
  // 10 folders that are one tree, of 10 files that are one blob.
  const folder = forked('touch a b c', 'for d in $(seq 10); do mkdir $d; (cd $d; touch $(seq 10)); done');
  await expect(plan(folder, 109)).rejects.toThrow('it would add more than 109 files, the limit maxFiles');
  expect((await plan(folder, 110)).differing).toHaveLength(100);
});
