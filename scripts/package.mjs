// Makes a .vsix for this platform, or for the one that `--target` names.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { addBubblewrapForTarget } from './bubblewrap.mjs';
import { main, root, runNpm, runStep } from './programs.mjs';
import { setUp } from './set-up.mjs';

const TARGETS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'win32-x64', 'win32-arm64'];
const PTY = '@lydell/node-pty';

await main(async (args) => {
  const options = { target: { type: 'string' }, out: { type: 'string' } };
  const { target = `${process.platform}-${process.arch}`, out } = parseArgs({ args, options }).values;
  if (!TARGETS.includes(target))
    throw new Error(`There is no target "${target}". Choose one of: ${TARGETS.join(', ')}.`);
  await setUp({ requireImage: true });

  const { files, scripts, dependencies, devDependencies, ...manifest } = JSON.parse(
    readFileSync(path.join(root, 'package.json'), 'utf8'),
  );
  const vsix = path.resolve(
    process.env.INIT_CWD ?? '.',
    out ?? `${manifest.name}-${target}-${manifest.version}.vsix`,
  );
  const stage = mkdtempSync(path.join(tmpdir(), 'sandpiper-package-'));
  try {
    const filter = (file) => !/(\.stamp|\.build\.(json|log)|code-cache)$/.test(file);
    for (const name of ['dist', 'media', 'docs', 'README.md', 'LICENSE']) {
      await cp(path.join(root, name), path.join(stage, name), { recursive: true, dereference: true, filter });
    }
    addBubblewrapForTarget(path.join(stage, 'dist'), target);
    await addTerminalModule(stage, target, dependencies[PTY]);
    writeFileSync(path.join(stage, 'package.json'), JSON.stringify(manifest, null, 2));
    writeFileSync(path.join(stage, '.vscodeignore'), 'download/\n');
    // The README's links and picture are in the package, so they are left as they are.
    const flags = ['--no-dependencies', '--allow-missing-repository', '--no-rewrite-relative-links'];
    const vsce = path.join(root, 'node_modules/@vscode/vsce/vsce');
    runStep(process.execPath, [vsce, 'package', ...flags, '--target', target, '--out', vsix], { cwd: stage });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  console.log(vsix);
});

/** npm installs only this platform's half of the native module. */
async function addTerminalModule(stage, target, version) {
  const native = `${PTY}-${target}`;
  const download = path.join(stage, 'download');
  const isHere = existsSync(path.join(root, 'node_modules', native));
  if (!isHere)
    runNpm(['install', '--prefix', download, '--force', '--ignore-scripts', `${native}@${version}`]);
  for (const [name, from] of [
    [PTY, root],
    [native, isHere ? root : download],
  ]) {
    await cp(path.join(from, 'node_modules', name), path.join(stage, 'dist/node_modules', name), {
      recursive: true,
      dereference: true,
      // Windows' debugging symbols are twenty times the size of its binaries.
      filter: (file) => !file.endsWith('.pdb'),
    });
  }
}
