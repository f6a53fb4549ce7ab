// Runs test/wine/, which starts Windows' own Node under Wine.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cached } from './cache.mjs';
import { findProgram, main, root, runNpm, runStep } from './programs.mjs';
import { setUp } from './set-up.mjs';
import { runStages, vitest } from './stages.mjs';
import { hasApt, installSystemPackages } from './system-packages.mjs';

/** The major version that VS Code has. */
const NODE = 'nodejs=22';

await main((args) => runStages(prepare, [{ wine: vitest('vitest.wine.config.mjs') }], args));

async function prepare() {
  if (process.platform !== 'linux' || process.arch !== 'x64' || !hasApt())
    throw new Error('The Wine tests need Debian or Ubuntu on x86-64.');
  const micromamba = findProgram('micromamba');
  if (!micromamba) {
    throw new Error(
      "The Wine tests take Windows' Node from conda-forge, with micromamba. Install micromamba and put it on the PATH.",
    );
  }
  installSystemPackages(['binutils', 'bubblewrap', 'wine', 'wine64'], 'to run the Wine tests');
  await setUp({ requireImage: true });
  const folders = {
    node: await installNode(micromamba),
    modules: await installModules(),
    libraries: await buildLibraries(),
  };
  process.env.SANDPIPER_WINE_PARTS = JSON.stringify(folders);
}

async function installNode(micromamba) {
  const folder = await cached('wine-node', NODE, (result) => {
    const from = ['--override-channels', '--channel', 'conda-forge', '--platform', 'win-64'];
    const prefix = path.join(result, 'node');
    runStep(micromamba, ['create', '--yes', '--quiet', '--no-deps', '--prefix', prefix, ...from, NODE]);
  });
  return path.join(folder, 'node');
}

async function installModules() {
  const lockfile = readFileSync(path.join(root, 'package-lock.json'), 'utf8');
  const folder = await cached('wine-modules', lockfile, (result) => {
    for (const name of ['package.json', 'package-lock.json', '.npmrc'])
      copyFileSync(path.join(root, name), path.join(result, name));
    const flags = ['--os=win32', '--cpu=x64', '--include=dev', '--ignore-scripts', '--no-bin-links'];
    runNpm(['ci', '--prefix', result, ...flags], { cwd: result });
  });
  return path.join(folder, 'node_modules');
}

/** Vitest's bundler takes random bytes from a library that Wine 8 lacks. This one forwards to an older call. */
function buildLibraries() {
  const definition = 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n';
  return cached('wine-libraries', definition, (result, scratch) => {
    const [source, library] = [path.join(scratch, 'exports.def'), path.join(result, 'bcryptprimitives.dll')];
    writeFileSync(source, definition);
    runStep('ld', ['-m', 'i386pep', '--shared', '--entry=0', '-o', library, source]);
  });
}
