import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { RELEASE } from './debian.mjs';
import { downloadNpm } from './npm.mjs';
import { announce } from './run.mjs';
import { guestPath } from './sources.mjs';

/** Fills `folder` with an image, by running the recipe in a Debian container. */
export async function assembleImageInContainer(engine, folder, kernelKind) {
  const npm = await downloadNpm();
  announce(`Building the guest image in a Debian container, with ${engine}`);
  const script = [
    'apt-get update -qq',
    'apt-get install -y -qq --no-install-recommends nodejs',
    `node /source/guest/build.mjs ${kernelKind === 'stock' ? '--quick ' : ''}/tmp/image`,
    'cp /tmp/image/* /image',
    // A rootful engine would otherwise leave files that their user cannot link to.
    '{ chown --reference=/image /image/* || true; }',
  ].join(' && ');
  const volumes = [
    `${guestPath('.')}:/source/guest:ro`,
    `${guestPath('../scripts')}:/source/scripts:ro`,
    `${folder}:/image`,
    // The kernel's source has names that differ only in case, so it cannot be unpacked on every host's disk.
    'sandpiper-cache:/cache',
    // The container has no npm, and would not know this computer's registry.
    `${npm}:/cache/${basename(npm)}:ro`,
  ];
  const child = spawn(
    engine,
    [
      ...['run', '--rm', '--init', '--platform', 'linux/amd64', '--security-opt', 'label=disable'],
      ...volumes.flatMap((volume) => ['--volume', volume]),
      ...['--env', 'SANDPIPER_CACHE=/cache', '--env', 'DEBIAN_FRONTEND=noninteractive'],
      ...[`debian:${RELEASE}`, 'sh', '-c', script],
    ],
    { stdio: ['ignore', 2, 2] },
  );
  const [code] = await once(child, 'close');
  if (code !== 0)
    throw new Error(`Building the guest image with ${engine} failed. Its output, above, says why.`);
}
