// Debian's own kernel, with the few of its modules that the machine needs. It is ready in seconds, but built for
// many processors, and the emulator pays for each of its locks.
import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { unpack } from './debian.mjs';
import { downloadKernel } from './packages.mjs';
import { run, withProgress } from './run.mjs';
import { hashSources } from './sources.mjs';

/** In the order of loading. The disks come first, because their driver then looks for them in the background. */
const MODULES = [
  // sd_mod and ext4 ask for their checksums by name, so no dependency brings these two in.
  'crct10dif_generic',
  'crc32c_generic',
  'sd_mod',
  'ata_piix',
  'virtio_pci',
  'virtio_console',
  'virtio_net',
  'squashfs',
  'ext4',
  'overlay',
  'loop',
];

/** Switches off what kernel.config leaves out of the compiled kernel. */
const OPTIONS = [
  // The emulator is what confines the guest.
  'lsm=capability audit=0 init_on_alloc=0 hardened_usercopy=off randomize_kstack_offset=off rodata=off',
  // Bookkeeping that nothing reads, at a cost to every page or every switch of tasks.
  'cgroup_disable=memory,io,cpu,pressure psi=0 noautogroup preempt=none transparent_hugepage=never',
  // Self-tests, and the search for what the machine does not have.
  'cryptomgr.notests no_timer_check nowatchdog nosmp acpi=off pnpbios=off noisapnp ipv6.disable=1',
  'i8042.noaux i8042.nokbd 8250.nr_uarts=1',
];

/** Offsets in a bzImage, from the x86 boot protocol. */
const HEADER = { setupSectors: 0x1f1, entry: 0x214, payloadOffset: 0x248, payloadLength: 0x24c };
const SECTOR_BYTES = 512;
/** Where a boot loader puts all that follows the setup code. */
const LOAD_ADDRESS = 0x100000;
const ELF_ENTRY = 0x18;

/** Returns what `compileKernel` does, with the folder of its `modules`, whose names sort in load order. */
export async function unpackStockKernel() {
  const { deb, ...source } = await downloadKernel();
  const folder = await unpackKernel(source, deb);
  return { folder, source, options: OPTIONS, modules: join(folder, 'modules') };
}

async function unpackKernel({ name, version }, deb) {
  const inputs = { name, version, sources: await hashSources('recipe/stock-kernel.mjs') };
  return cached('guest-stock-kernel', inputs, (folder, scratch) =>
    withProgress('Unpacking the Linux kernel', async () => {
      const release = name.replace('linux-image-', '');
      await unpack(deb, scratch);
      const bzImage = await readFile(join(scratch, `boot/vmlinuz-${release}`));
      await writeFile(join(folder, 'kernel'), await decompress(bzImage, scratch));
      await copyModules(join(scratch, 'lib/modules', release), join(folder, 'modules'));
      await cp(join(scratch, `boot/config-${release}`), join(folder, 'config'));
      await cp(join(scratch, 'usr/share/doc', name, 'copyright'), join(folder, 'copyright', name));
    }),
  );
}

/**
 * The emulator would spend most of a boot on the kernel's xz. This gives a bzImage with nothing left to unpack:
 * the kernel is padded so that it is loaded at its final address, and the setup code jumps straight to it.
 */
async function decompress(bzImage, scratch) {
  const setup = Buffer.from(bzImage.subarray(0, (bzImage[HEADER.setupSectors] + 1) * SECTOR_BYTES));
  const start = setup.length + setup.readUInt32LE(HEADER.payloadOffset);
  const input = bzImage.subarray(start, start + setup.readUInt32LE(HEADER.payloadLength));
  await run(['sh', '-c', 'xz --decompress --single-stream >vmlinux'], { cwd: scratch, input });
  await run(['objcopy', '--output-target=binary', 'vmlinux', 'vmlinux.bin'], { cwd: scratch });

  // A 32-bit kernel is entered at its first byte, by its physical address.
  const address = (await readFile(join(scratch, 'vmlinux'))).readUInt32LE(ELF_ENTRY);
  setup.writeUInt32LE(address, HEADER.entry);
  const padding = Buffer.alloc(address - LOAD_ADDRESS);
  return Buffer.concat([setup, padding, await readFile(join(scratch, 'vmlinux.bin'))]);
}

async function copyModules(tree, target) {
  const files = (await readdir(tree, { recursive: true })).filter((path) => path.endsWith('.ko'));
  const paths = new Map(files.map((path) => [basename(path, '.ko'), join(tree, path)]));
  const ordered = new Set();
  const add = async (name) => {
    const path = paths.get(name);
    if (!path) throw new Error(`Debian's kernel has no module ${name}.`);
    const needs = /\0depends=([^\0]*)/.exec(await readFile(path, 'latin1'))[1];
    for (const other of needs.split(',').filter(Boolean)) await add(other);
    ordered.add(path);
  };
  for (const name of MODULES) await add(name);

  await mkdir(target);
  for (const [index, path] of [...ordered].entries()) {
    // Copying drops the signature, whose check is slow in an emulator. The host verifies the whole image.
    await run(['objcopy', path, join(target, `${String(index).padStart(2, '0')}-${basename(path)}`)]);
  }
}
