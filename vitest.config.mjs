import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SLOWEST_FIRST = ['package', 'conformance', 'service', 'v86', 'guest', 'sync', 'unit'];

/** Short files come last, so that no worker is left alone with a long one. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) =>
      SLOWEST_FIRST.indexOf(moduleId.slice(this.ctx.config.root.length).split('/')[2]);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need an editor, an account or Wine, and each has a configuration of its own.
    exclude: ['test/editor/**', 'test/live/**', 'test/wine/**'],
    // Limits that only catch a hang. Speed is measured by the benchmarks.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    // One more than two cores, since these files often wait for another process.
    maxWorkers: 3,
    // Where this is set, Node 20 takes twice as long to start. Only the tests that install packages need it.
    env: { NODE_EXTRA_CA_CERTS: '' },
    provide: { certificates: process.env.NODE_EXTRA_CA_CERTS ?? '' },
    sequence: { sequencer: SlowestFirst },
  },
});
