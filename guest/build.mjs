import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { cp, mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached } from '../scripts/cache.mjs';
import { BUILD_PACKAGES, installSystemPackages } from '../scripts/system-packages.mjs';
import { assembleImageInContainer, findContainerEngine } from './recipe/container.mjs';
import { RELEASE } from './recipe/debian.mjs';
import { assembleImage, MANIFEST } from './recipe/image.mjs';
import { guestPath, hashSources } from './recipe/sources.mjs';

/**
 * Puts the guest image in `outFolder`, building whatever the cache lacks. Progress goes to stderr.
 *
 * @param {string} outFolder
 * @throws If this computer has no way to build it, saying what is missing.
 */
export async function buildGuestImage(outFolder) {
  const inputs = await hashSources('agent', 'configure-root.sh', 'files', 'kernel.config', 'recipe');
  await publish(await cached('guest-image', inputs, assembleSomewhere), outFolder);
}

async function assembleSomewhere(folder) {
  if (isBuildPlatform()) {
    installSystemPackages(BUILD_PACKAGES, 'to build the guest image');
    return assembleImage(folder);
  }
  const engine = findContainerEngine();
  if (engine) return assembleImageInContainer(engine, folder);
  throw new Error(
    'Building the guest image needs either Debian 12 on x86-64, or Docker or Podman, and neither was found. ' +
      'Install and start Docker or Podman, then run "npm run build".',
  );
}

function isBuildPlatform() {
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
  await buildGuestImage(resolve(process.argv[2] ?? guestPath('../dist/guest'))).catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
