import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/editor/browser/**/*.test.ts'],
    // Limits that only catch a hang.
    testTimeout: 900_000,
    hookTimeout: 400_000,
    expect: { poll: { timeout: Number(process.env.PATIENCE_SECONDS ?? 120) * 1000, interval: 100 } },
    // A browser, an editor and an emulator already keep two cores busy.
    maxWorkers: 1,
  },
});
