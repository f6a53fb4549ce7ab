import { expect, test } from 'vitest';
import { needsOf } from '../../../extension/client/needs';
import { temporaryFolder } from '../../support/folders';

const toolsFor = async (names) => {
  const needs = await needsOf(temporaryFolder(Object.fromEntries(names.map((name) => [name, '']))));
  return needs.map(({ tool, essential }) => (essential ? tool : `(${tool})`)).join(' ');
};

test.each([
  [['README.md', 'notes/today.txt'], ''],
  [['package.json', 'pnpm-lock.yaml'], 'node npm (pnpm)'],
  [['pyproject.toml', 'uv.lock'], 'python pip (uv)'],
  [['requirements-dev.txt'], 'python pip'],
  [['Makefile', 'CMakeLists.txt', 'main.c'], 'make cc (cmake)'],
  [['CARGO.TOML'], 'cargo cc'],
  [['client/package.json', 'server/go.mod'], 'node npm go'],
  [['package.json', 'docs/requirements.txt'], 'node npm'],
  [['node_modules/package.json', '.devcontainer/Makefile', 'a/b/go.mod'], ''],
])('%j needs "%s"', async (names, tools) => {
  expect(await toolsFor(names)).toBe(tools);
});

test('a folder that is not there needs nothing', async () => {
  expect(await needsOf(`${temporaryFolder()}/missing`)).toEqual([]);
});
