// Runs on a fresh clone, so it must import no package.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { addBubblewrapForThisComputer } from './bubblewrap.mjs';
import { root, runNpm, runStep } from './programs.mjs';

/** Installs and builds what is missing or stale. Without a guest image, the other providers still work. */
export async function setUp({ requireImage = false } = {}) {
  installDependencies();
  await refresh('bundles', BUNDLES, () => {
    console.error('Building the extension and the command line…');
    runStep(process.execPath, ['esbuild.mjs']);
  });
  await refresh('bubblewrap', BUBBLEWRAP, () => addBubblewrapForThisComputer(path.join(root, 'dist'))).catch(
    (error) => console.error(error.message),
  );
  try {
    await refresh('guest', GUEST, async () => {
      const { buildGuestImage } = await import('../guest/build.mjs');
      await buildGuestImage(path.join(root, 'dist/guest'));
    });
  } catch (error) {
    if (requireImage) throw error;
    console.error(
      `${error.message}\nUntil the guest image is built, choose another provider, such as "local".`,
    );
  }
}

const BUNDLES = {
  inputs: ['extension', 'webview', 'scripts', 'esbuild.mjs', 'package.json', 'package-lock.json'],
  outputs: ['dist/build.json', 'dist/cli.js', 'dist/extension.js', 'dist/service'],
};
const BUBBLEWRAP = { inputs: ['scripts/bubblewrap.mjs'], outputs: ['dist/bubblewrap'] };
const GUEST = { inputs: ['guest'], outputs: ['dist/guest'] };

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
  const here = ['--global=false', '--prefix', root, '--ignore-scripts'];
  runNpm(['install', ...here, '--include=dev', '--include=optional', '--no-save']);
}

/** Builds, unless the inputs and outputs are as the last build left them. */
async function refresh(name, { inputs, outputs }, build) {
  const stamp = path.join(root, 'dist', `.${name}.stamp`);
  // Taken first, so that an edit during the build makes the result stale.
  const sources = fingerprint(inputs);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === sources + fingerprint(outputs)) return;
  await build();
  writeFileSync(stamp, sources + fingerprint(outputs));
}

/** Changes whenever one of these files, or anything in these folders, does. */
export function fingerprint(names) {
  const hash = createHash('sha256');
  const add = (name) => {
    const file = path.join(root, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const child of readdirSync(file)) add(`${name}/${child}`);
    else hash.update(`${name} ${stats?.size} ${stats?.mtimeMs}\n`);
  };
  names.forEach(add);
  return hash.digest('hex');
}
