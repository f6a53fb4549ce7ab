import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need an editor, or an account: scripts/test.mjs and scripts/test-live.mjs run them.
    exclude: ['test/editor/**', 'test/live/**'],
    // Limits that only catch a hang. Speed is measured by the benchmarks.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    maxWorkers: 2,
  },
});
