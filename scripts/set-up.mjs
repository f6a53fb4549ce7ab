// Runs on a fresh clone, so it must import no package.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { addBubblewrapForThisComputer } from './bubblewrap.mjs';
import { buildImage, buildImageInBackground } from './guest-image.mjs';
import { root, runNpm, runStep } from './programs.mjs';
import { refresh } from './stamps.mjs';

/** Installs and builds what is missing or stale. Without a guest image, the other providers still work. */
export async function setUp({ requireImage = false, awaitImage = true } = {}) {
  if (!awaitImage) await tolerateNoImage(buildImageInBackground());
  installDependencies();
  await buildBundles();
  if (awaitImage) await (requireImage ? buildImage() : tolerateNoImage(buildImage()));
}

export async function buildBundles() {
  await refresh('bundles', BUNDLES, () => {
    console.error('Building the extension and the command line…');
    runStep(process.execPath, ['esbuild.mjs']);
  });
  await refresh('bubblewrap', BUBBLEWRAP, () => addBubblewrapForThisComputer(path.join(root, 'dist'))).catch(
    (error) => console.error(error.message),
  );
}

function tolerateNoImage(building) {
  return building.catch(({ message }) =>
    console.error(`${message}\nUntil the guest image is built, choose another provider, such as "local".`),
  );
}

const BUNDLES = {
  inputs: ['extension', 'webview', 'scripts', 'esbuild.mjs', 'package.json', 'package-lock.json'],
  outputs: ['dist/build.json', 'dist/cli.js', 'dist/cli-main.js', 'dist/extension.js', 'dist/service'],
};
const BUBBLEWRAP = { inputs: ['scripts/bubblewrap.mjs'], outputs: ['dist/bubblewrap'] };

export function installDependencies() {
  const packagesIn = (file) => JSON.parse(readFileSync(path.join(root, file), 'utf8')).packages;
  // npm writes this list last, so an interrupted install does not look complete.
  const list = 'node_modules/.package-lock.json';
  const installed = existsSync(path.join(root, list)) ? packagesIn(list) : {};
  const isComplete = Object.entries(packagesIn('package-lock.json')).every(([name, wanted]) =>
    name in installed
      ? installed[name].version === wanted.version && existsSync(path.join(root, name))
      : name === '' || wanted.optional,
  );
  if (isComplete) return;
  console.error('Installing npm packages…');
  // No package needs its script, and ours is this build. An install from git passes its own `--global` down.
  // On Windows, npm takes any prefix for the global one, and would install this package into itself.
  const prefix = process.platform === 'win32' ? [] : ['--prefix', root];
  const here = ['--global=false', ...prefix, '--ignore-scripts'];
  runNpm(['install', ...here, '--include=dev', '--include=optional', '--no-save']);
}
