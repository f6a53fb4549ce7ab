import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { cp, mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { cached, isCached } from '../scripts/cache.mjs';
import { findContainerEngine } from '../scripts/container-engine.mjs';
import { Lacking } from '../scripts/lacking.mjs';
import {
  BUILD_PACKAGES,
  installSystemPackages,
  KERNEL_PACKAGES,
  needsPassword,
} from '../scripts/system-packages.mjs';
import { assembleImageInContainer } from './recipe/container.mjs';
import { RELEASE } from './recipe/debian.mjs';
import { assembleImage, MANIFEST } from './recipe/image.mjs';
import { isKernelCompiled } from './recipe/kernel.mjs';
import { guestPath, hashSources } from './recipe/sources.mjs';

const STEP = 'guest-image';
const PURPOSE = 'to build the guest image';

/**
 * Puts the guest image in `outFolder`, building whatever the cache lacks. Progress goes to stderr.
 *
 * @param {string} outFolder
 * @param {{ quick?: boolean }} options With `quick`, Debian's own kernel stands in for one that is not yet compiled.
 * @returns {Promise<'compiled' | 'stock'>} Which kernel it has.
 * @throws If this computer has no way to build it, saying what is missing.
 */
export async function buildGuestImage(outFolder, { quick = false } = {}) {
  const sources = await hashSources(
    'agent',
    'configure-root.sh',
    'files',
    'init',
    'kernel.config',
    'node',
    'recipe',
    'tracer',
  );
  const isCompiled = isCached(STEP, ['compiled', sources]) || (await isKernelCompiled());
  const kernelKind = quick && !isCompiled ? 'stock' : 'compiled';
  const image = await cached(STEP, [kernelKind, sources], (folder) => assembleSomewhere(folder, kernelKind));
  await publish(image, outFolder);
  return kernelKind;
}

/** Installs the build's system packages now, if that takes a password, so that the build needs no terminal. */
export function prepareUnattendedBuild() {
  if (isBuildPlatform() && needsPassword(BUILD_PACKAGES)) installSystemPackages(BUILD_PACKAGES, PURPOSE);
}

async function assembleSomewhere(folder, kernelKind) {
  if (isBuildPlatform()) {
    installSystemPackages(
      [...BUILD_PACKAGES, ...(kernelKind === 'compiled' ? KERNEL_PACKAGES : [])],
      PURPOSE,
    );
    return assembleImage(folder, kernelKind);
  }
  const { engine, obstacles } = findContainerEngine();
  if (engine) return assembleImageInContainer(engine, folder, kernelKind);
  throw new Lacking(
    [
      'Building the guest image needs either Debian 12 on x86-64, or Docker or Podman.',
      ...(obstacles.length > 0 ? obstacles : ['Neither is installed. Install one.']),
      'Then run "npm run build". Or take a built image from a release\'s .vsix: "npm run image -- take FILE".',
    ].join(' '),
  );
}

export function isBuildPlatform() {
  if (process.platform !== 'linux' || process.arch !== 'x64' || !existsSync('/etc/os-release')) return false;
  const lines = readFileSync('/etc/os-release', 'utf8').split('\n');
  return lines.includes('ID=debian') && lines.includes(`VERSION_CODENAME=${RELEASE}`);
}

/** Copies rather than links, so that damage to the output cannot reach the cache and a new build mends it. */
async function publish(image, outFolder) {
  const names = [...(await readdir(image)).filter((name) => name !== MANIFEST), MANIFEST];
  const outdated = names.filter((name) => !isCopy(join(image, name), join(outFolder, name)));
  if (outdated.length === 0) return;

  // The manifest goes first and comes back last, so that half an image is never taken for a whole one.
  await mkdir(outFolder, { recursive: true });
  await rm(join(outFolder, MANIFEST), { force: true });
  for (const name of new Set([...outdated, MANIFEST])) {
    await rm(join(outFolder, name), { force: true });
    await cp(join(image, name), join(outFolder, name), { preserveTimestamps: true });
  }
}

function isCopy(original, copy) {
  const [a, b] = [statSync(original), statSync(copy, { throwIfNoEntry: false })];
  // Copying rounds the time to a millisecond.
  return a.size === b?.size && Math.abs(a.mtimeMs - b.mtimeMs) < 2;
}

if (
  process.argv[1] &&
  existsSync(process.argv[1]) &&
  realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)
) {
  const { values, positionals } = parseArgs({
    options: { quick: { type: 'boolean' } },
    allowPositionals: true,
  });
  await buildGuestImage(resolve(positionals[0] ?? guestPath('../dist/guest')), values).catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
