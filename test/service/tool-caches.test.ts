import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';

test("a run that leaves a tool's cache succeeds, and the cache stays behind", async () => {
  const cwd = temporaryFolder();
  const script =
    'for cache in .pytest_cache .mypy_cache .ruff_cache; do mkdir $cache; echo "*" > $cache/.gitignore; done';
  await Sandpiper.forTest().ok(['run', '--provider', 'local', '--', 'sh', '-c', script], { cwd });
  expect(readFiles(cwd)).toEqual({});
});
