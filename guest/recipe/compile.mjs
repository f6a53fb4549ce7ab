// Compiles C into static programs, with musl. Nothing but the compiler for x86 comes from this system.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './run.mjs';
import { guestPath } from './sources.mjs';

const C_FLAGS = ['-std=gnu11', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Wshadow', '-Werror'];
const STATIC = ['-static', '-no-pie', '-fno-pie', '-s', '-nostdinc', '-nostdlib'];

/** By Node's names for processors. Paths are below the folder in which the packages are unpacked. */
const TARGETS = {
  ia32: {
    flags: ['-m32', '-march=i686'],
    musl: 'i386-linux-musl',
    gcc: 'usr/lib/gcc/i686-linux-gnu/12',
    kernel: ['usr/include/i386-linux-gnu', 'usr/include'],
  },
  x64: {
    flags: [],
    musl: 'x86_64-linux-musl',
    gcc: 'usr/lib/gcc/x86_64-linux-gnu/12',
    kernel: ['usr/include/x86_64-linux-gnu', 'usr/include'],
  },
  arm64: {
    compiler: 'usr/bin/aarch64-linux-gnu-gcc-12',
    // Otherwise libgcc's atomics would call into glibc.
    flags: ['-mno-outline-atomics'],
    musl: 'aarch64-linux-musl',
    gcc: 'usr/lib/gcc-cross/aarch64-linux-gnu/12',
    kernel: ['usr/aarch64-linux-gnu/include'],
  },
};

export const PROCESSORS = Object.keys(TARGETS);

/** The C files of a folder in guest/. */
export async function sourcesIn(folder) {
  const names = (await readdir(guestPath(folder))).filter((name) => name.endsWith('.c'));
  return names.sort().map((name) => `${folder}/${name}`);
}

export async function compile(processor, sysroot, sources, output) {
  const { compiler, flags, musl, gcc, kernel } = TARGETS[processor];
  const at = (...names) => join(sysroot, ...names);
  const includes = [`usr/include/${musl}`, `${gcc}/include`, ...kernel];
  const ofMusl = (name) => at('usr/lib', musl, name);
  await run(
    [
      compiler ? at(compiler) : 'gcc',
      ...[...C_FLAGS, ...STATIC, ...flags, '-iquote', 'agent'],
      ...includes.flatMap((path) => ['-isystem', at(path)]),
      ...[ofMusl('crt1.o'), ofMusl('crti.o'), ...sources, ofMusl('libc.a')],
      ...[at(gcc, 'libgcc.a'), ofMusl('crtn.o'), '-o', output],
    ],
    // The unpacked assembler and linker have libraries of their own.
    { cwd: guestPath('.'), env: compiler && { LD_LIBRARY_PATH: at('usr/lib/x86_64-linux-gnu') } },
  );
}
