import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { describePackage, openArchive, RELEASE } from './debian.mjs';
import { withProgress } from './run.mjs';

/** Raise this to take up Debian's newest fixes. */
const REVISION = 1;

/** What the guest has installed, besides what these depend on. */
const USERLAND = [
  // Any package may use these without saying so, so apt works only if all of them are there.
  '?essential',
  'apt',
  'busybox',
  'ca-certificates',
  'curl',
  'e2fsprogs',
  'gcc',
  'git',
  'less',
  'libc6-dev',
  // Resolves the machine's own name, whatever that is just now.
  'libnss-myhostname',
  'make',
  'mawk',
  'nano',
  'netbase',
  'nodejs',
  'openssh-client',
  'procps',
  'python-is-python3',
  'python3',
  'python3-pip',
  'python3-venv',
  'tzdata',
  'usr-is-merged',
];

/** The BIOS, and what the agent is linked against. */
const PARTS = ['libgcc-12-dev', 'gcc-12-base', 'linux-libc-dev', 'musl', 'musl-dev', 'seabios'];

/** What the agent is built with for 64-bit processors. The cross compiler is only unpacked, and never installed. */
const TOOLCHAINS = {
  amd64: [
    ...['libgcc-12-dev', 'linux-libc-dev', 'musl-dev'],
    ...['binutils-aarch64-linux-gnu', 'cpp-12-aarch64-linux-gnu', 'gcc-12-aarch64-linux-gnu'],
    ...['libgcc-12-dev-arm64-cross', 'linux-libc-dev-arm64-cross'],
  ],
  arm64: ['musl-dev'],
};

/** It only depends on the newest kernel, whose package has a version in its name. */
const KERNEL = 'linux-image-686';

export const downloadUserland = () => download('userland', USERLAND, 'downloadWithDependencies');
export const downloadParts = () => download('parts', PARTS, 'download');
export async function downloadToolchains() {
  const groups = Object.entries(TOOLCHAINS).map(([name, names]) => download(name, names, 'download', name));
  return (await Promise.all(groups)).flat();
}
export const downloadKernel = async () => (await download('linux', [KERNEL], 'downloadDependencies'))[0];

/** Returns what `describePackage` says of each package, with the path of its file as `deb`. */
async function download(group, names, method, architecture) {
  const entry = await cached(`guest-${group}`, { REVISION, RELEASE, names }, (folder, scratch) =>
    withProgress(`Downloading Debian's packages for the guest (${group})`, async () => {
      const archive = await openArchive(scratch, architecture);
      const packages = [];
      for (const deb of await archive[method](names)) {
        await copyFile(deb, join(folder, basename(deb)));
        packages.push({ ...(await describePackage(deb)), deb: basename(deb) });
      }
      await writeFile(join(folder, 'packages.json'), JSON.stringify(packages));
    }),
  );
  const packages = JSON.parse(await readFile(join(entry, 'packages.json'), 'utf8'));
  return packages.map((item) => ({ ...item, deb: join(entry, item.deb) }));
}
