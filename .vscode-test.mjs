// The suite that runs inside VS Code's extension host: `npm test -- suite`, or `npx vscode-test`.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { defineConfig } from '@vscode/test-cli';
import { buildSync } from 'esbuild';
import { findDesktopExecutable } from './scripts/desktop-code.mjs';
import { root } from './scripts/programs.mjs';

const sources = path.join(root, 'test/editor/suite');
const run = path.join(root, '.vscode-test/run');
const workspaceFolder = path.join(run, 'project');

rmSync(run, { recursive: true, force: true });
mkdirSync(workspaceFolder, { recursive: true });

// The extension host loads only JavaScript.
buildSync({
  entryPoints: readdirSync(sources)
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => path.join(sources, name)),
  outdir: path.join(run, 'suite'),
  bundle: true,
  platform: 'node',
  packages: 'external',
  sourcemap: 'inline',
});

const fromPath = findDesktopExecutable();

export default defineConfig({
  files: '.vscode-test/run/suite/*.test.js',
  workspaceFolder,
  env: { SANDPIPER_HOME: path.join(run, 'home') },
  launchArgs: ['--disable-extensions', `--user-data-dir=${path.join(run, 'profile')}`],
  useInstallation: fromPath && { fromPath },
  // The limit only catches a hang.
  mocha: { ui: 'bdd', timeout: 180_000, slow: 180_000, failZero: true },
});
