// Runs the tests that need a real account. They create sandboxes, which may be billed.
import { main } from './programs.mjs';
import { setUp } from './set-up.mjs';
import { runStages, vitest } from './stages.mjs';

await main((args) => runStages(setUp, [{ live: vitest('vitest.live.config.mjs') }], args));
