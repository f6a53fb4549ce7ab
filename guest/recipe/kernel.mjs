import { copyFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { cached, isCached } from '../../scripts/cache.mjs';
import { describePackage, openArchive, RELEASE, unpack } from './debian.mjs';
import { run, withProgress } from './run.mjs';

const SOURCE = 'linux-source-6.1';
/** Raise this when the steps below change their result, or to take up Debian's newest fixes. */
const REVISION = 1;
const STEP = 'guest-kernel';

/**
 * Returns `folder`, with `kernel`, its full `config` and `copyright/`, the package that is its `source`, and its
 * `options` for the command line.
 */
export async function compileKernel() {
  const folder = await compile(await readInputs());
  const [source] = JSON.parse(await readFile(join(folder, 'packages.json'), 'utf8'));
  return { folder, source, options: [] };
}

export async function isKernelCompiled() {
  return isCached(STEP, await readInputs());
}

async function readInputs() {
  const text = await readFile(new URL('../kernel.config', import.meta.url), 'utf8');
  return { REVISION, RELEASE, SOURCE, options: text.match(/^CONFIG_\S+/gm).sort() };
}

function compile(inputs) {
  return cached(STEP, inputs, (folder, scratch) =>
    withProgress('Compiling the Linux kernel (once; five to ten minutes)', async () => {
      const archive = await openArchive(join(scratch, 'apt'));
      const [deb] = await archive.download([SOURCE]);
      await unpack(deb, scratch);
      await run(['tar', '-xf', `usr/src/${SOURCE}.tar.xz`], { cwd: scratch });

      const tree = join(scratch, SOURCE);
      await configure(tree, inputs.options);
      await make(tree, `-j${availableParallelism()}`, 'bzImage');

      await copyFile(join(tree, 'arch/x86/boot/bzImage'), join(folder, 'kernel'));
      await copyFile(join(tree, '.config'), join(folder, 'config'));
      await mkdir(join(folder, 'copyright'));
      await copyFile(join(scratch, 'usr/share/doc', SOURCE, 'copyright'), join(folder, 'copyright', SOURCE));
      await writeFile(join(folder, 'packages.json'), JSON.stringify([await describePackage(deb)]));
    }),
  );
}

async function configure(tree, options) {
  await make(tree, 'tinyconfig');
  await writeFile(
    join(tree, 'wanted.config'),
    options.map((option) => `${option}\n`),
  );
  await run(['scripts/kconfig/merge_config.sh', '-m', '.config', 'wanted.config'], { cwd: tree });
  await make(tree, 'olddefconfig');

  // Kconfig silently drops an option whose dependencies are not met.
  const actual = new Set((await readFile(join(tree, '.config'), 'utf8')).split('\n'));
  const dropped = options.filter((option) =>
    option.endsWith('=n') ? actual.has(option.replace(/n$/, 'y')) : !actual.has(option),
  );
  if (dropped.length > 0) throw new Error(`The kernel's configuration refused ${dropped.join(', ')}.`);
}

function make(tree, ...args) {
  // The kernel would otherwise carry the builder's user name and host name.
  const env = { KBUILD_BUILD_USER: 'sandpiper', KBUILD_BUILD_HOST: 'sandpiper' };
  return run(['make', '-s', 'ARCH=i386', ...args], { cwd: tree, env });
}
