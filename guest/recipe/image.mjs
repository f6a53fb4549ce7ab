import { copyFile, link, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildInit, buildUploaded, unpackParts, UPLOADED_FILES } from './agent.mjs';
import { compileKernel } from './kernel.mjs';
import { composeNotices } from './notices.mjs';
import { NPM } from './npm.mjs';
import { downloadParts, downloadUserland } from './packages.mjs';
import { buildRoot } from './root.mjs';
import { sha256 } from './sources.mjs';
import { unpackStockKernel } from './stock-kernel.mjs';

export const MANIFEST = 'manifest.json';

const FILE_NAMES = {
  bios: 'bios.bin',
  kernel: 'kernel',
  initrd: 'initrd',
  root: 'root.squashfs',
  notices: 'NOTICES.txt',
  ...Object.fromEntries(UPLOADED_FILES.map((name) => [name, name])),
};

/** The emulator's timers look faulty to Linux, and the guest has no second user to keep secrets from. */
const CMDLINE = 'console=ttyS0 quiet tsc=reliable mitigations=off random.trust_cpu=on';

const KERNELS = { compiled: compileKernel, stock: unpackStockKernel };

/** Fills `folder` with an image that has one of `KERNELS`. Needs Debian 12 with the build packages. */
export async function assembleImage(folder, kernelKind) {
  // Quick steps come first, so that a failure in one does not wait for the kernel.
  const parts = await unpackParts();
  const [root, uploaded] = await Promise.all([buildRoot(), buildUploaded()]);
  const kernel = await KERNELS[kernelKind]();
  const init = await buildInit(kernel.modules);

  const at = (role) => join(folder, FILE_NAMES[role]);
  await linkOrCopy(join(parts, 'usr/share/seabios/bios.bin'), at('bios'));
  await linkOrCopy(join(kernel.folder, 'kernel'), at('kernel'));
  await linkOrCopy(join(init, 'initrd'), at('initrd'));
  await linkOrCopy(join(root, 'root.squashfs'), at('root'));
  for (const name of UPLOADED_FILES) await linkOrCopy(join(uploaded, name), at(name));

  const inDocs = (docs) => (item) => ({ ...item, copyright: join(docs, item.name, 'copyright') });
  const packages = [
    { ...kernel.source, copyright: join(kernel.folder, 'copyright', kernel.source.name) },
    ...(await downloadParts()).map(inDocs(join(parts, 'usr/share/doc'))),
    ...(await downloadUserland()).map(inDocs(join(root, 'doc'))),
    inDocs(join(root, 'doc'))({ name: 'npm', version: NPM.version }),
  ];
  await writeFile(
    at('notices'),
    await composeNotices(packages, join(root, 'licenses'), join(kernel.folder, 'config')),
  );

  const files = {};
  for (const [role, name] of Object.entries(FILE_NAMES)) {
    const content = await readFile(at(role));
    files[role] = { name, size: content.length, sha256: sha256(content) };
  }
  const cmdline = [CMDLINE, ...kernel.options].join(' ');
  const id = sha256(JSON.stringify([cmdline, files])).slice(0, 16);
  await writeFile(join(folder, MANIFEST), `${JSON.stringify({ format: 1, id, cmdline, files }, null, 2)}\n`);
}

/** A link costs no space, but cannot cross disks. */
async function linkOrCopy(source, target) {
  await link(source, target).catch(() => copyFile(source, target));
}
