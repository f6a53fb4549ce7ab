// For the vitest that runs on Windows' Node.
import path from 'node:path';
import { defineConfig } from 'vitest/config';
import base from '../../../vitest.config.mjs';

export default defineConfig({
  root: path.resolve(import.meta.dirname, '../../..'),
  resolve: { alias: { '../shell-in': path.join(import.meta.dirname, 'shell-in.ts') } },
  test: {
    ...base.test,
    include: ['test/conformance/v86.test.ts', 'test/service/main-job.test.ts'],
    maxWorkers: 1,
  },
});
