import { readFileSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { copySparsely } from '../../../../extension/providers/v86/sparse-copy';
import { temporaryFolder } from '../../../support/folders';

afterEach(() => vi.unstubAllEnvs());

test.each(['with', 'without'])('a copy is the same and keeps its holes, %s cp', async (cp) => {
  const folder = temporaryFolder({ source: 'data' });
  const [source, target] = [path.join(folder, 'source'), path.join(folder, 'target')];
  truncateSync(source, (16 << 20) + 5);
  if (cp === 'without') vi.stubEnv('PATH', folder);
  await copySparsely(source, target, new AbortController().signal);
  expect(readFileSync(target).equals(readFileSync(source))).toBe(true);
  expect(statSync(target).blocks * 512).toBeLessThan(1 << 20);
});
