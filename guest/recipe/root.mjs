import { cp, mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { installPackages } from './dpkg-database.mjs';
import { NPM_FOLDER, prepareNode } from './node.mjs';
import { downloadNpm, NPM } from './npm.mjs';
import { downloadUserland } from './packages.mjs';
import { run, withProgress } from './run.mjs';
import { guestPath, hashSources } from './sources.mjs';

/** LZ4 is larger than zstd but much quicker to read in the emulator; small blocks make a short read cheap. */
const COMPRESSION = ['-comp', 'lz4', '-Xhc', '-b', '64K'];
const RECIPES = ['root', 'dpkg-database', 'node', 'prelink'].map((name) => `recipe/${name}.mjs`);

/** Returns a folder with `root.squashfs`, the guest's read-only system, and its licences in `doc/`. */
export async function buildRoot() {
  const packages = await downloadUserland();
  const npm = await downloadNpm();
  const inputs = {
    npm: NPM,
    packages: packages.map(({ name, version }) => [name, version]),
    sources: await hashSources('files', 'node', 'configure-root.sh', ...RECIPES),
  };
  return cached('guest-root', inputs, (folder, scratch) =>
    withProgress("Assembling the guest's system", async () => {
      const root = join(scratch, 'root');
      for (const name of ['bin', 'lib', 'sbin']) {
        await mkdir(join(root, 'usr', name), { recursive: true });
        await symlink(join('usr', name), join(root, name));
      }
      await installPackages(root, packages);
      await cp(guestPath('files'), root, { recursive: true });
      await run(['bash', guestPath('configure-root.sh')], { cwd: root });
      await prepareNode(root, join(npm, 'npm.tgz'));
      // Whatever the builder's umask, apt's unprivileged user must be able to read the system.
      await run(['chmod', '-R', 'go+rX', root]);

      await run([
        'mksquashfs',
        root,
        join(folder, 'root.squashfs'),
        '-all-root',
        '-no-xattrs',
        ...COMPRESSION,
      ]);
      await cp(join(root, 'usr/share/doc'), join(folder, 'doc'), { recursive: true, verbatimSymlinks: true });
      await cp(join(root, NPM_FOLDER, 'LICENSE'), join(folder, 'doc/npm/copyright'));
      await cp(join(root, 'usr/share/common-licenses'), join(folder, 'licenses'), {
        recursive: true,
        verbatimSymlinks: true,
      });
    }),
  );
}
