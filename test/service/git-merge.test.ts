import { existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { GIT_ENVIRONMENT, here, IDENTIFY } from '../support/git';
import { onTerminal } from '../support/on-terminal';

const sandpiper = new Sandpiper(GIT_ENVIRONMENT);
let call;
beforeAll(async () => void ({ call } = await sandpiper.connect()));
afterAll(() => sandpiper.dispose());

/** Replaces one line of a file. */
const edit = (file: string, line: number, text: string) => `sed -i '${line}s/.*/${text}/' ${file}`;
const COMMIT = 'git add -A; git commit -qm';
const STATUS = 'git status --porcelain';

function project(setUp = `seq 20 > a; seq 20 > b; seq 20 > c; ${COMMIT} first`) {
  const folder = temporaryFolder();
  here(folder, `git init -q -b main; ${IDENTIFY}; ${setUp}`);
  return { folder, mine: (script: string) => here(folder, script) };
}

let boxes = 0;
async function sandboxOn(folder: string, mode = 'review', watch = true) {
  const name = `box${++boxes}`;
  await call.boot({ name, provider: 'local', sync: { folder, mode, watch } });
  onTestFinished(async () => void (await call.destroy(name, { force: true })));
  return {
    name,
    sent: await call.sendHistory(name),
    inside: (script: string) => sandpiper.sh(name, `set -e; ${script}`),
    merge: (request = {}) => call.mergeCommits(name, request),
    losses: async () =>
      (await call.losses(name)).losses.flatMap(({ blocking, items }) => (blocking ? items : [])),
    pending: async () => (await call.sync(name)).pending.map(({ kind, path }) => `${kind} ${path}`),
  };
}

describe.each([
  ['two-way', true],
  ['review', true],
  ['push', false],
])('in %s mode', (mode, watch) => {
  test('commits of both sides merge around uncommitted work, and nothing is left to lose', async () => {
    const { folder, mine } = project();
    const box = await sandboxOn(folder, mode, watch);
    await box.inside(
      `${edit('a', 1, 'theirs')}; ${edit('b', 1, 'theirs')}; git mv c was-c; mkdir c; echo 1 > c/new; chmod +x c/new; ${COMMIT} work`,
    );
    mine(`${edit('a', 20, 'committed')}; git commit -qm mine a
      ${edit('b', 10, 'staged')}; git add b; ${edit('b', 20, 'unstaged')}; echo 1 > untracked`);
    // In two-way mode the commits here hold the sandbox's line too, and so does what is staged.
    expect(await box.merge()).toMatchObject({
      outcome: 'merged',
      commits: 1,
      unsynced: 0,
      warning: undefined,
    });

    expect(mine(`git log -1 --format=%P | wc -w; grep -h '[a-z]' a b; test -x c/new; ${STATUS}`)).toBe(
      '2\ntheirs\ncommitted\ntheirs\nstaged\nunstaged\nMM b\n?? untracked\n',
    );
    expect(mine("git diff --cached -U0 | grep '^+[a-z]'")).toBe('+staged\n');
    const state = `git rev-parse HEAD; ${STATUS}; cat a b`;
    expect(await box.inside(state)).toBe(mine(state));
    expect(await box.pending()).toEqual([]);
    expect(await box.losses()).toEqual([]);
  });

  test("a conflict is git's own, and can be aborted or resolved", async () => {
    const { folder, mine } = project();
    const box = await sandboxOn(folder, mode, watch);
    await box.inside(`${edit('a', 1, 'theirs')}; echo 1 > new; ${COMMIT} work`);
    mine(`${edit('a', 1, 'mine')}; git commit -qm mine a; echo draft >> b`);
    expect(await box.merge()).toMatchObject({ outcome: 'conflict', conflicts: ['a'] });
    expect(mine(`${STATUS}; head -n 5 a`)).toBe(
      `UU a\n M b\nA  new\n<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> sandpiper/${box.name}\n`,
    );
    expect(await box.pending()).toEqual([]);
    await expect(box.merge()).rejects.toThrow('a merge is under way');

    expect(mine(`git merge --abort; ${STATUS}; head -n 1 a`)).toBe(' M b\nmine\n');
    expect(await box.merge()).toMatchObject({ outcome: 'conflict' });
    expect(mine('seq 20 > a; git add a; git commit -q --no-edit; git log -1 --format=%P | wc -w')).toBe(
      '2\n',
    );
    expect(await box.losses()).toEqual([]);
  });
});

test('uncommitted work that is in the way stops the merge, with nothing changed', async () => {
  const { folder, mine } = project(
    `seq 20 > a; seq 20 > b; mkdir d; echo 1 > d/f; echo '*.log' > .gitignore; ${COMMIT} first`,
  );
  const box = await sandboxOn(folder);
  await box.inside(
    `${edit('a', 1, 'theirs')}; echo theirs > new; git rm -rq d; echo 1 > d; mkdir e.log; echo 1 > e.log/f; git add -f e.log; ${COMMIT} work`,
  );
  mine(`${edit('a', 1, 'mine')}; echo mine > new; echo mine > d/ignored.log; echo mine > e.log`);
  const state = `git rev-parse HEAD; git ls-files -s; grep -r mine * | sort`;
  const before = mine(state);
  await expect(box.merge()).rejects.toThrow('uncommitted changes to a, new, d/ignored.log and e.log');
  expect(mine(state)).toBe(before);

  mine('rm new d/ignored.log e.log; git commit -qam mine; echo 1 > staged; git add staged');
  await expect(box.merge()).rejects.toThrow('staged changes to staged');
  expect(mine('git commit -qm staged; ls .git')).not.toContain('lock');
});

test('what sync would hold waits until it has been seen, and nothing of the folder runs', async () => {
  const ran = path.join(temporaryFolder(), 'ran');
  const { folder, mine } = project(
    `seq 20 > a; echo 'a filter=x merge=x diff=x' > .gitattributes; ${COMMIT} first`,
  );
  const box = await sandboxOn(folder, 'two-way');
  await box.inside(
    `${edit('a', 1, 'theirs')}; mkdir .vscode tools; echo unseen > .vscode/tasks.json; echo 1 > .env.test; ln -s /etc out
     ${COMMIT} work; echo harmless > .vscode/tasks.json`,
  );
  await sandpiper.ok(['accept', box.name, '.vscode']);
  await box.inside(
    `mkdir -p bare/objects bare/refs; for file in bare/HEAD bare/objects/x bare/refs/x; do
       git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a),$file; done; git commit -qm unlisted; rm -r bare`,
  );
  mine(`${edit('a', 1, '1')}; ${edit('a', 20, 'mine')}; git commit -qm mine a
    for key in filter.x.clean filter.x.smudge merge.x.driver diff.x.textconv core.fsmonitor; do git config $key 'touch ${ran}'; done
    for hook in post-merge post-checkout post-index-change reference-transaction; do
      printf '#!/bin/sh\\ntouch ${ran}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`);
  const head = mine('git rev-parse HEAD');

  const held = await box.merge();
  expect(held.held.map(({ path }) => path)).toEqual([
    '.env.test',
    '.vscode/tasks.json',
    'bare/HEAD',
    'bare/objects/x',
    'bare/refs/x',
    'out',
  ]);
  expect(held.diff).toContain('+unseen');
  await box.inside('git commit -q --allow-empty -m later');
  expect(await sandpiper.run(['merge', box.name, '--accept', held.commit])).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('+unseen'),
    stderr: expect.stringContaining('Nothing was merged'),
  });
  expect(mine('git rev-parse HEAD; ls')).toBe(`${head}a\ntools\n`);

  await sandpiper.ok(['merge', box.name, '--without-held']);
  expect(mine('git ls-tree --name-only HEAD; cat .vscode/tasks.json; grep "[a-z]" a')).toBe(
    '.gitattributes\na\nharmless\ntheirs\nmine\n',
  );
  expect(existsSync(ran)).toBe(false);
});

test('on a terminal, held changes are shown and merged in one step', async () => {
  const { folder, mine } = project();
  const box = await sandboxOn(folder);
  await box.inside(`echo rules > AGENTS.md; ln -s AGENTS.md CLAUDE.md; echo 1 > .env.test; ${COMMIT} work`);
  const terminal = onTerminal(sandpiper, ['merge', box.name], folder);
  await terminal.answer('+rules', '');
  await terminal.answer('leave out', 'merge\r');
  expect(await terminal.result).toMatchObject({ code: 0, text: expect.stringContaining('Merged 1 commit') });
  expect(mine(`cat CLAUDE.md; ${STATUS}`)).toBe('rules\n');
  expect(await box.losses()).toEqual([]);

  await box.inside('echo 2 > .env.test; echo more >> a; git commit -qm next a; echo uncommitted >> a');
  expect(await box.merge()).toMatchObject({ outcome: 'merged', unsynced: 1 });
  expect(await box.pending()).toEqual(['held a']);
  expect(await box.losses()).toEqual(['a', '.env.test']);
});

test('every branch and stash comes home, for as long as the repository here holds it', async () => {
  const { folder, mine } = project();
  mine('git branch sandpiper');
  const { name, inside, merge, losses } = await sandboxOn(folder);
  mine('git commit -q --amend -m reworded; git branch -f sandpiper');
  expect(await losses()).toEqual([]);
  await call.sendHistory(name);

  await inside(
    `git checkout -qb fix/it; echo 1 > new; ${COMMIT} fix; git checkout -q main; echo 1 >> a; git stash -q`,
  );
  expect(await losses()).toEqual(['.git']);
  expect(await sandpiper.ok(['fetch-commits', name])).toBe(
    `Fetched 1 commit as sandpiper-${name}-fix-it and 2 commits as sandpiper-${name}-stash\n`,
  );
  expect(await losses()).toEqual([]);
  mine(`git branch -qD sandpiper-${name}-fix-it`);
  expect(await losses()).toEqual(['.git']);

  expect(await merge()).toEqual({ outcome: 'other-branch', branches: ['fix/it'] });
  await expect(merge({ branch: 'none' })).rejects.toMatchObject({ code: 'not-found' });
  await sandpiper.ok(['merge', name, 'fix/it']);
  expect(await inside(`git log --format=%s; ${STATUS}`)).toBe('fix\nreworded\n');
  expect(await merge()).toMatchObject({ outcome: 'up-to-date' });
});

test("the folder's other sandboxes follow a merge, unless their next commit would undo it", async () => {
  const { folder, mine } = project();
  const [first, idle, busy] = [await sandboxOn(folder), await sandboxOn(folder), await sandboxOn(folder)];
  await busy.inside(edit('a', 20, 'busy'));
  await first.inside(`${edit('a', 1, 'first')}; ${COMMIT} work`);
  await first.merge();
  expect(await idle.inside(`git log -1 --format=%s; ${STATUS}`)).toBe('work\n');
  await busy.inside(`${COMMIT} more`);
  await busy.merge();
  expect(mine(`grep '[a-z]' a; ${STATUS}`)).toBe('first\nbusy\n');
});

test('a secret in the history is named, and one that is only staged, or committed later, stays here', async () => {
  const { folder, mine } = project(
    `echo old > .env; ${COMMIT} oops; git rm -q .env; echo 1 > a; ${COMMIT} first; echo staged > id_rsa; git add id_rsa`,
  );
  const box = await sandboxOn(folder);
  expect(box.sent.secrets).toEqual(['.env']);
  mine('git commit -qm key');
  await box.inside(`echo 2 > a; ${COMMIT} work`);
  expect((await box.merge()).warning).toContain('because they hold id_rsa');
  expect(await box.inside('git cat-file --batch-all-objects --batch | grep -ac staged || :')).toBe('0\n');
});

test('a repository with no commit gets its first from the sandbox', async () => {
  const { folder, mine } = project('echo 1 > a; git add a');
  const box = await sandboxOn(folder);
  expect(await box.inside(`git status -sb; echo 1 > b; ${COMMIT} first`)).toBe(
    '## No commits yet on main\nA  a\n',
  );
  await box.merge();
  expect(mine(`git log --format=%s; ls; ${STATUS}`)).toBe('first\na\nb\n');
});

test("a submodule's commits are fetched into it, and a file that lacks its filter is named", async () => {
  const { folder, mine } = project(
    `git init -q lib; (cd lib; ${IDENTIFY}; echo 1 > code; ${COMMIT} one); git submodule -q add ./lib lib
     git config filter.x.clean rev; git config filter.x.smudge rev; echo '*.bin filter=x' > .gitattributes; echo abc > a.bin; echo moved > b.bin; ${COMMIT} first`,
  );
  const box = await sandboxOn(folder);
  await box.inside(
    `(cd lib; echo 2 > code; ${COMMIT} two); echo other > a.bin; git mv b.bin c.bin; ${COMMIT} work`,
  );
  expect(await box.losses()).toContain('lib/.git');
  expect(await box.merge()).toMatchObject({
    outcome: 'merged',
    unfiltered: ['a.bin'],
    submodules: [{ submodule: 'lib', commits: 1 }],
  });
  expect(mine('git submodule -q update; cat lib/code a.bin c.bin')).toBe('2\nother\nmoved\n');
  expect(await box.losses()).toEqual([]);
});
