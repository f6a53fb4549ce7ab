// Runs every stage, or the one that is named with the arguments that follow it.
import path from 'node:path';
import { installCodeServer } from './code-server.mjs';
import { main, root } from './programs.mjs';
import { installDependencies, setUp } from './set-up.mjs';
import { checks, mocha, runStages, vitest } from './stages.mjs';
import { hasApt, installSystemPackages, TEST_PACKAGES } from './system-packages.mjs';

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
    suite: mocha('scripts/editor-suite.mjs'),
  },
  { vitest: vitest('vitest.config.mjs') },
  { browser: vitest('vitest.browser.config.mjs') },
];
const STAGES = Object.assign({}, ...GROUPS);

await main(async ([name, ...args]) => {
  if (name && !Object.hasOwn(STAGES, name)) {
    throw new Error(`There is no stage "${name}". Choose one of: ${Object.keys(STAGES).join(', ')}.`);
  }
  const stages = name ? { [name]: STAGES[name] } : STAGES;
  await runStages(() => setUpFor(stages), name ? [stages] : GROUPS, args);
});

async function setUpFor({ vitest, suite, browser }) {
  if (!(vitest || suite || browser)) return installDependencies();
  if (hasApt()) installSystemPackages(TEST_PACKAGES, 'to run the tests');
  else console.error(`The tests need your system's equivalents of these: ${TEST_PACKAGES.join(', ')}`);
  await setUp({ requireImage: true });
  // Here, so that the download counts against no test's time limit.
  if (browser) await installCodeServer();
}
