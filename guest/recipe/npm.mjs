// Debian's npm comes in 400 packages. npm's own release is one, and quicker to start.
import { createHash } from 'node:crypto';
import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { runNpm } from '../../scripts/programs.mjs';
import { withProgress } from './run.mjs';

/** The last major version that supports the guest's Node. */
export const NPM = {
  version: '10.9.11',
  sha512: 'PakPh1DVnNuaxWehZ9dDQcvBAmpJq7knHiDWKGSxT58V11cDVCZzLh2N+pjMUaT2aKbjzfpbgtc8MXMegN7IjA==',
};

/** Returns a folder with `npm.tgz`, from the registry that this computer's npm uses. */
export function downloadNpm() {
  return cached('guest-npm', NPM, (folder, scratch) =>
    withProgress('Downloading npm for the guest', async () => {
      const options = ['--dry-run=false', '--pack-destination', scratch];
      runNpm(['pack', `npm@${NPM.version}`, ...options], { cwd: scratch, stdio: ['ignore', 'ignore', 2] });
      const file = join(scratch, `npm-${NPM.version}.tgz`);
      if (
        createHash('sha512')
          .update(await readFile(file))
          .digest('base64') !== NPM.sha512
      ) {
        throw new Error(`The registry's npm ${NPM.version} has another checksum than the released one.`);
      }
      await rename(file, join(folder, 'npm.tgz'));
    }),
  );
}
