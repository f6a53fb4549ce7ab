// Runs every stage, or the one that is named with the arguments that follow it.
import path from 'node:path';
import { main, root } from './programs.mjs';
import { installDependencies } from './set-up.mjs';
import { BUILD_TESTS, checks, mocha, needing, runStages, vitest } from './stages.mjs';
import { needsOn } from './test-needs.mjs';

const NEEDS = needsOn(process.platform);
const TSC = 'node_modules/typescript/bin/tsc';
const CACHE = 'node_modules/.cache';

// Node 22 and later, and so code-server, then compile their own large files only once.
process.env.NODE_COMPILE_CACHE ??= path.join(root, CACHE, 'node');

/** The stages of a group run side by side. The later ones each keep two cores busy. */
const GROUPS = [
  {
    lint: checks(
      ['node_modules/eslint/bin/eslint.js', '--cache', '--cache-location', `${CACHE}/eslint`, '.'],
      ['node_modules/prettier/bin/prettier.cjs', '--check', '--cache', '.'],
    ),
    types: checks(
      [TSC, '--incremental', '--tsBuildInfoFile', `${CACHE}/extension.tsbuildinfo`],
      [TSC, '-p', 'webview', '--incremental', '--tsBuildInfoFile', `${CACHE}/webview.tsbuildinfo`],
    ),
    suite: needing(NEEDS.suite, mocha('scripts/editor-suite.mjs')),
  },
  {
    vitest: needing(
      NEEDS.vitest,
      vitest('vitest.config.mjs', ...BUILD_TESTS.map((pattern) => `--exclude=${pattern}`)),
    ),
    portable: Object.assign(needing(NEEDS.portable, vitest('vitest.portable.config.mjs')), {
      insteadOf: 'vitest',
    }),
    build: needing(NEEDS.build, vitest('vitest.build.config.mjs')),
  },
  { browser: needing(NEEDS.browser, vitest('vitest.browser.config.mjs')) },
];
const STAGES = Object.assign({}, ...GROUPS);

await main(async ([name, ...args]) => {
  if (name && !Object.hasOwn(STAGES, name)) {
    throw new Error(`There is no stage "${name}". Choose one of: ${Object.keys(STAGES).join(', ')}.`);
  }
  const isCi = !['', '0', 'false'].includes(process.env.CI ?? '');
  const groups = name ? [{ [name]: STAGES[name] }] : GROUPS;
  await runStages(installDependencies, groups, args, { strict: isCi || Boolean(name) });
});
