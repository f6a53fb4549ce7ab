import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/editor/browser/**/*.test.ts'],
    // Limits that only catch a hang.
    testTimeout: 900_000,
    hookTimeout: 400_000,
    expect: { poll: { timeout: Number(process.env.PATIENCE_SECONDS ?? 120) * 1000, interval: 100 } },
    // One file leaves a core idle much of the time, while its browser, editor and machine wait for each other.
    maxWorkers: 2,
    // Each file has an editor of its own, and loading Playwright again would cost it a second.
    isolate: false,
  },
});
