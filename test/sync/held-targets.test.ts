// What a held name leads to, and which links may travel near one.
import path from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/folders';
import { createRig, diskWorkspace, rigAt, shellIn, syncedRig } from '../support/sync-scenarios/rig';

test.each([
  ['.vscode', 'ln -s tools .vscode'],
  ['.envrc', 'ln -s tools/x .envrc'],
  ['.envrc', 'ln -s "$PWD/tools/x" .envrc'],
  ['.envrc', 'ln -s "../${PWD##*/}/tools/x" .envrc'],
  ['.envrc', 'ln -s tools one; ln -s one/x two; ln -s two .envrc'],
  ['.vscode/tasks.json', 'mkdir .vscode; ln -s ../tools/x .vscode/tasks.json'],
  ['.vscode/x', 'mkdir editor; ln -s editor .vscode; ln -s ../tools/x editor/x'],
  ['pkg/.envrc', 'echo .envrc > .gitignore; mkdir pkg; ln -s ../tools/x pkg/.envrc'],
  ['.idea/in/x', 'echo .idea > .gitignore; mkdir -p .idea/in; ln -s ../../tools/x .idea/in/x'],
  ['.git/hooks/pre-commit', 'mkdir -p .git/hooks; ln -s ../../tools/x .git/hooks/pre-commit'],
  ['.git/hooks', 'rm -rf .git/hooks; ln -s ../tools .git/hooks'],
  [
    'in/.git/hooks/pre-push',
    'git init -q in; mkdir -p in/.git/hooks; ln -s ../../../tools/x in/.git/hooks/pre-push',
  ],
  ['core.hookspath', 'git config core.hooksPath tools'],
  ['core.hookspath', 'git config core.hooksPath hooks; mkdir hooks; ln -s ../tools/x hooks/pre-commit'],
  ['include.path', 'git config include.path ../tools/x'],
  ['includeif.onbranch:later.path', 'git config includeIf.onbranch:later.path ../tools/x'],
  ['core.fsmonitor', 'git config core.fsmonitor tools/x'],
  ['core.excludesfile', 'git config core.excludesFile tools/x'],
  ['filter.f.clean', `git config filter.f.clean 'sh "./tools/x" %f'`],
  ['diff.d.textconv', `git config diff.d.textconv '"$(git rev-parse --show-toplevel)"/tools/x'`],
  ['merge.m.driver', `git config merge.m.driver "sh -c 'node --require=./tools/x %A'"`],
  ['alias.go', `git config alias.go '!tools/x'`],
])('an edit is held when %s leads to it, after: %s', async (name, script) => {
  const rig = await createRig(diskWorkspace(), { 'tools/x': '#', other: '' });
  await rig.atHome('git init -q');
  await rig.sync.sync();
  await rig.atHome(script);
  await rig.sync.sync();
  await rig.inSandbox('printf "# edit" > tools/x; printf edit > other');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify tools/x']);
  expect(rig.sync.pending()[0].reason).toContain(name);
  expect(await rig.atHome('cat tools/x other')).toBe('#edit');
  await rig.sync.decide('sandbox', [{ path: 'tools/x' }]);
  expect(await rig.atHome('cat tools/x')).toBe('# edit');
});

test("a held name above the folder, in the repository's top, counts too", async () => {
  const top = temporaryFolder({ 'api/editor/tasks.json': '', 'api/hooks/pre-commit': '' });
  await shellIn(top, 'git init -q; git config core.hooksPath api/hooks; ln -s api/editor .vscode');
  const rig = await rigAt(path.join(top, 'api'), diskWorkspace());
  await rig.sync.sync();
  await rig.inSandbox('printf x > editor/tasks.json; rm hooks/pre-commit');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held modify editor/tasks.json', 'held delete hooks/pre-commit']);
});

test('a target that does not exist yet is held, in any case, and so is a link that would stand in for it', async () => {
  const rig = await createRig(diskWorkspace());
  await rig.atHome('ln -s one/editor .vscode; ln -s two/editor .idea');
  await rig.inSandbox(
    'mkdir -p one/Editor else/editor; touch one/Editor/a one/b else/editor/c; ln -s else two',
  );
  await rig.sync.sync();
  expect(await rig.atHome('ls . one')).toBe('.:\none\n\none:\nb\n');
  expect(rig.pending()).toContain('held add one/Editor/a');
});

test("the target of a sandbox's held link waits with it", async () => {
  const rig = await syncedRig(diskWorkspace());
  await rig.inSandbox('mkdir editor; touch editor/tasks.json; ln -s editor .vscode');
  await rig.sync.sync();
  expect(rig.pending()).toEqual(['held add .vscode', 'held add editor/tasks.json']);
  await rig.sync.decide('local', [{ path: '.vscode' }]);
  await rig.sync.sync();
  expect(rig.localFiles()).toEqual({ 'editor/tasks.json': '' });
});

test("the user's link travels, a sandbox's link to its target does not, and a circle holds nothing else", async () => {
  const rig = await createRig(diskWorkspace(), { 'editor/a': '' });
  await rig.atHome('ln -s editor .vscode; ln -s .envrc .envrc');
  await rig.inSandbox('ln -s editor/a mine; touch b');
  await rig.sync.sync();
  expect(await rig.inSandbox('readlink .vscode')).toBe('editor\n');
  expect(rig.skipped()).toEqual(['local .envrc', 'sandbox mine']);
  expect(await rig.atHome('ls')).toBe('b\neditor\n');
});

test("a monorepo's packages, and folders named like a word in a command, are not held", async () => {
  const rig = await createRig(diskWorkspace(), { 'packages/a/index.js': '', 'test/a': '' });
  await rig.atHome(`mkdir node_modules; ln -s ../packages/a node_modules/a
    git init -q; git config alias.t '!npm test . test/'; git config filter.lfs.clean 'git-lfs clean -- %f'`);
  await rig.sync.sync();
  await rig.inSandbox('printf 1 | tee packages/a/index.js test/a clean');
  expect(await rig.sync.sync()).toMatchObject({ toLocal: 3, pending: [] });
});

const INSTALL = `store=node_modules/.pnpm; mkdir -p node_modules/.bin node_modules/npm $store/a@1/node_modules/a
  mkdir -p $store/b@1/node_modules/b pkg/node_modules
  printf ok > node_modules/npm/cli.js; printf ok > $store/b@1/node_modules/b/cli.js
  ln -s ../npm/cli.js node_modules/.bin/npm
  ln -s .pnpm/b@1/node_modules/b node_modules/b; ln -s ../b/cli.js node_modules/.bin/b
  ln -s ../../b@1/node_modules/b $store/a@1/node_modules/b
  ln -s ../../$store/b@1/node_modules/b pkg/node_modules/b`;
const USE = 'cat node_modules/.bin/* node_modules/.pnpm/a@1/node_modules/b/cli.js pkg/node_modules/b/cli.js';

test("included packages travel with their links, in npm's layout and in pnpm's", async () => {
  const rig = await createRig(diskWorkspace(), {}, { include: ['node_modules'] });
  await rig.atHome(INSTALL);
  expect((await rig.sync.sync()).skipped).toEqual([]);
  expect(await rig.inSandbox(USE)).toBe('okokokok');
});

test("a sandbox's links among packages are held, and none leads out or to anything else that is protected", async () => {
  const rig = await createRig(diskWorkspace(), {}, { include: ['node_modules'] });
  const targets = ['../../..', '../../.env', '../../.git/config', '../../.vscode', '../npm/.envrc'];
  await rig.inSandbox(`${INSTALL}; ln -s node_modules/npm in
    ${targets.map((target, index) => `ln -s ${target} node_modules/.bin/${index}`).join('\n')}`);
  await rig.sync.sync();
  expect(rig.skipped()).toEqual([
    'sandbox in',
    ...targets.map((_, index) => `sandbox node_modules/.bin/${index}`),
  ]);
  expect(rig.pending()).toContain('held add node_modules/.bin/npm');
  await rig.sync.decide('sandbox', [{ path: '' }]);
  expect(await rig.atHome(USE)).toBe('okokokok');
});
