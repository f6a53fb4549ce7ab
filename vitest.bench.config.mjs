import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/bench/*.bench.ts'],
    testTimeout: 1_800_000,
    hookTimeout: 400_000,
    expect: { poll: { timeout: 120_000, interval: 50 } },
    maxWorkers: 1,
  },
});
