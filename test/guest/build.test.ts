import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { buildGuestImage } from '../../guest/build.mjs';
import { cacheFolder } from '../../scripts/cache.mjs';
import { temporaryFolder } from '../support/folders';

const CHECKOUT = path.resolve(import.meta.dirname, '../..');
const node = (args, env) => promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });
const manifestIn = (folder) => JSON.parse(readFileSync(path.join(folder, 'manifest.json'), 'utf8'));

function describeFile(folder, name) {
  const content = readFileSync(path.join(folder, name));
  return { name, size: content.length, sha256: createHash('sha256').update(content).digest('hex') };
}

test('the manifest describes every file of the image, and a new build mends a damaged one', async () => {
  const folder = temporaryFolder();
  await buildGuestImage(folder);
  const { format, files } = manifestIn(folder);
  writeFileSync(path.join(folder, files.kernel.name), Buffer.alloc(files.kernel.size));
  await buildGuestImage(folder);

  expect([format, ...Object.keys(files)]).toEqual([
    1,
    'bios',
    'kernel',
    'initrd',
    'root',
    'notices',
    'agent-ia32',
    'agent-x64',
    'agent-arm64',
    'tracer-ia32',
    'tracer-x64',
    'tracer-arm64',
  ]);
  const found = readdirSync(folder).filter((name) => name !== 'manifest.json');
  expect(new Set(found.map((name) => describeFile(folder, name)))).toEqual(new Set(Object.values(files)));
});

test('the notices give exact versions, licences and the way to the source', async () => {
  const folder = temporaryFolder();
  await buildGuestImage(folder);
  const notices = readFileSync(path.join(folder, manifestIn(folder).files.notices.name), 'utf8');
  for (const name of ['linux-source-6.1', 'seabios', 'musl', 'bash', 'git', 'busybox']) {
    expect(notices).toMatch(new RegExp(`^${name} \\d\\S+, from \\S+=\\d\\S+$`, 'm'));
  }
  for (const text of [
    'apt-get source',
    'GNU GENERAL PUBLIC LICENSE',
    'Rich Felker',
    'The npm application',
    'CONFIG_M686=y',
  ]) {
    expect(notices.includes(text), text).toBe(true);
  }
});

test('a change to the init, or to the layout of the scripts, rebuilds only the init', async () => {
  const [before, after, checkout, cache] = [0, 1, 2, 3].map(() => temporaryFolder());
  await buildGuestImage(before);
  for (const name of readdirSync(cacheFolder()))
    symlinkSync(path.join(cacheFolder(), name), path.join(cache, name));
  for (const name of ['guest', 'scripts'])
    cpSync(path.join(CHECKOUT, name), path.join(checkout, name), { recursive: true });
  appendFileSync(path.join(checkout, 'guest/init/main.c'), 'const char changed[] = "changed";\n');
  appendFileSync(path.join(checkout, 'guest/recipe/kernel.mjs'), '\n');
  appendFileSync(path.join(checkout, 'guest/kernel.config'), '\n# A remark.\n');

  const output = await node([path.join(checkout, 'guest/build.mjs'), after], { SANDPIPER_CACHE: cache });
  expect(output).toEqual({
    stdout: '',
    stderr: expect.stringMatching(/^(Compiling the guest's agent….*\n)+$/),
  });
  const [old, changed] = [before, after].map(manifestIn);
  expect(changed.id).not.toBe(old.id);
  expect(changed.files).toEqual({ ...old.files, initrd: describeFile(after, 'initrd') });
});

test('with no way to build, it says what is missing and leaves nothing', async () => {
  const [folder, cache, noPrograms] = [0, 1, 2].map(() => temporaryFolder());
  const onAnotherProcessor = `data:text/javascript,Object.defineProperty(process, 'arch', { value: 'arm64' })`;
  const build = node(['--import', onAnotherProcessor, path.join(CHECKOUT, 'guest/build.mjs'), folder], {
    SANDPIPER_CACHE: cache,
    PATH: noPrograms,
  });
  await expect(build).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('Docker or Podman') });
  expect([...readdirSync(folder), ...readdirSync(cache)]).toEqual([]);
});
