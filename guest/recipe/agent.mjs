import { cp, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { unpack } from './debian.mjs';
import { downloadParts } from './packages.mjs';
import { run, withProgress } from './run.mjs';
import { guestPath, hashSources } from './sources.mjs';

const C_FLAGS = ['-std=gnu11', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Wshadow', '-Werror'];

/** Returns a folder in which the BIOS and the agent's libraries are unpacked. */
export async function unpackParts() {
  const packages = await downloadParts();
  const inputs = packages.map(({ name, version }) => [name, version]);
  return cached('guest-sysroot', inputs, async (folder) => {
    for (const { deb } of packages) await unpack(deb, folder);
  });
}

/** Returns a folder with `initrd`, which holds the agent, as /init, and the folder `modules`, if one is given. */
export async function buildAgent(modules) {
  const sysroot = await unpackParts();
  const inputs = { sysroot, modules, sources: await hashSources('agent', 'recipe/agent.mjs') };
  return cached('guest-agent', inputs, (folder, scratch) =>
    withProgress("Compiling the guest's agent", async () => {
      await compile(sysroot, join(scratch, 'init'));
      if (modules) await cp(modules, join(scratch, 'modules'), { recursive: true });
      const list = 'find * -exec touch -d @0 {} + && find * | sort';
      const cpio = 'cpio --quiet -o -H newc -R 0:0 --reproducible -O "$0"';
      await run(['sh', '-c', `${list} | ${cpio}`, join(folder, 'initrd')], { cwd: scratch });
    }),
  );
}

async function compile(sysroot, output) {
  const musl = join(sysroot, 'usr/lib/i386-linux-musl');
  const gcc = 'usr/lib/gcc/i686-linux-gnu/12';
  const includes = [
    'usr/include/i386-linux-musl',
    `${gcc}/include`,
    'usr/include/i386-linux-gnu',
    'usr/include',
  ];
  const sources = (await readdir(guestPath('agent'))).filter((name) => name.endsWith('.c')).sort();
  await run(
    [
      'gcc',
      ...C_FLAGS,
      ...['-m32', '-march=i686', '-static', '-no-pie', '-fno-pie', '-s', '-nostdinc', '-nostdlib'],
      ...includes.flatMap((path) => ['-isystem', join(sysroot, path)]),
      ...[join(musl, 'crt1.o'), join(musl, 'crti.o'), ...sources, join(musl, 'libc.a')],
      ...[join(sysroot, gcc, 'libgcc.a'), join(musl, 'crtn.o')],
      ...['-o', output],
    ],
    { cwd: guestPath('agent') },
  );
}
