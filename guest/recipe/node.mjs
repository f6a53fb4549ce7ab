// Installs npm, and does ahead of time what Node and npm would do at each start.
import { cp, mkdir, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bindOwnSymbols } from './prelink.mjs';
import { run } from './run.mjs';
import { guestPath } from './sources.mjs';

export const NPM_FOLDER = '/usr/local/lib/node_modules/npm';
const NODE = '/usr/bin/node';
// files/usr/local/bin/node names these two as well.
const LIBRARY = '/usr/lib/i386-linux-gnu/libnode.so.108';
const SNAPSHOT = '/usr/lib/sandpiper/node.snapshot';

/** V8 accepts compiled code only from a processor with the same instructions. These are v86's. */
const PROCESSOR = 'pentium3,+sse2,+pni,+popcnt';

export async function prepareNode(root, npmArchive) {
  const { mtime } = await stat(join(root, LIBRARY));
  await bindOwnSymbols(join(root, LIBRARY), join(root, NODE));
  await Promise.all([
    runNode(
      root,
      '--snapshot-blob',
      join(root, SNAPSHOT),
      '--build-snapshot',
      guestPath('node/snapshot.cjs'),
    ),
    installNpm(root, npmArchive),
  ]);
  for (const file of [LIBRARY, SNAPSHOT]) await utimes(join(root, file), mtime, mtime);
}

/** All of it is in npm's own folder, so that `npm install -g npm` replaces it. */
async function installNpm(root, archive) {
  const folder = join(root, NPM_FOLDER);
  await mkdir(folder, { recursive: true });
  await run(['tar', '-xzf', archive, '-C', folder, '--strip-components=1', '--no-same-owner']);
  for (const name of ['npmrc', 'code-cache.cjs']) await cp(guestPath(`node/${name}`), join(folder, name));
  await runNode(root, guestPath('node/compile-npm.cjs'), folder, NPM_FOLDER);
  for (const name of ['npm', 'npx']) {
    const script = `#!/usr/bin/env node\nrequire('../code-cache.cjs');\nrequire('./${name}-cli.js');\n`;
    await writeFile(join(folder, `bin/${name}-cached.js`), script, { mode: 0o755 });
    await symlink(`../lib/node_modules/npm/bin/${name}-cached.js`, join(root, 'usr/local/bin', name));
  }
}

/** The guest's Node, with none of the builder's settings. */
function runNode(root, ...args) {
  return run(['env', '-i', '/usr/bin/qemu-i386', '-cpu', PROCESSOR, '-L', root, join(root, NODE), ...args]);
}
