import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cached } from '../../scripts/cache.mjs';
import { compile, PROCESSORS, sourcesIn } from './compile.mjs';
import { unpack } from './debian.mjs';
import { downloadParts, downloadToolchains } from './packages.mjs';
import { run, withProgress } from './run.mjs';
import { hashSources } from './sources.mjs';

const RECIPES = ['recipe/agent.mjs', 'recipe/compile.mjs'];
/** What a machine's first process has no use for. */
const ONLY_UPLOADED = ['agent/daemon.c', 'agent/main.c'];

/** Returns a folder in which the BIOS and the agent's libraries for i386 are unpacked. */
export async function unpackParts() {
  return unpackAll(await downloadParts());
}

function unpackAll(packages) {
  const inputs = packages.map(({ name, version }) => [name, version]);
  return cached('guest-sysroot', inputs, async (folder) => {
    for (const { deb } of packages) await unpack(deb, folder);
  });
}

/** Returns a folder with `initrd`, which holds /init and the folder `modules`, if one is given. */
export async function buildInit(modules) {
  const sysroot = await unpackParts();
  const inputs = { sysroot, modules, sources: await hashSources('agent', 'init', ...RECIPES) };
  return cached('guest-init', inputs, (folder, scratch) =>
    withProgress("Compiling the guest's agent", async () => {
      const shared = (await sourcesIn('agent')).filter((name) => !ONLY_UPLOADED.includes(name));
      await compile('ia32', sysroot, [...shared, ...(await sourcesIn('init'))], join(scratch, 'init'));
      if (modules) await cp(modules, join(scratch, 'modules'), { recursive: true });
      const list = 'find * -exec touch -d @0 {} + && find * | sort';
      const cpio = 'cpio --quiet -o -H newc -R 0:0 --reproducible -O "$0"';
      await run(['sh', '-c', `${list} | ${cpio}`, join(folder, 'initrd')], { cwd: scratch });
    }),
  );
}

/** Static programs that are uploaded to sandboxes. Each is built from the folder of its name. */
const UPLOADED = ['agent', 'tracer'];
export const UPLOADED_FILES = UPLOADED.flatMap((name) =>
  PROCESSORS.map((processor) => `${name}-${processor}`),
);

/** Returns a folder with `UPLOADED_FILES`. */
export async function buildUploaded() {
  const [parts, toolchains] = [await unpackParts(), await unpackAll(await downloadToolchains())];
  const inputs = {
    packages: [basename(parts), basename(toolchains)],
    sources: await hashSources(...UPLOADED, ...RECIPES),
  };
  return cached('guest-agents', inputs, (folder) =>
    withProgress('Compiling the agent for containers and SSH hosts, and the tracer', async () => {
      const build = async (file) => {
        const [name, processor] = file.split('-');
        const sysroot = processor === 'ia32' ? parts : toolchains;
        await compile(processor, sysroot, await sourcesIn(name), join(folder, file));
      };
      await Promise.all(UPLOADED_FILES.map(build));
    }),
  );
}
