import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/wine/*.test.ts'],
    globalSetup: 'test/wine/support/prefix.ts',
    // Limits that only catch a hang.
    testTimeout: 300_000,
    hookTimeout: 1_800_000,
    expect: { poll: { timeout: 120_000, interval: 100 } },
    maxWorkers: 1,
  },
});
