// A checkout with no cache and no container engine, which is given its image in a file.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, createWriteStream, readdirSync, symlinkSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expect, test } from 'vitest';
import yazl from 'yazl';
import { readBuilds } from '../../extension/host/uploaded-programs';
import { Images, readImage } from '../../extension/providers/v86/images';
import { packImage, unpackImage } from '../../scripts/image-file.mjs';
import { root } from '../../scripts/programs.mjs';
import { readFiles, temporaryFolder } from '../support/folders';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

function smallImage({ format = 1, kernel = 'kernel' } = {}) {
  const names = { bios: 'bios', kernel, initrd: 'initrd', root: 'root', notices: 'notices' };
  const describe = ([role, name]) => [role, { name, size: role.length, sha256: sha256(role) }];
  const files = Object.fromEntries(Object.entries(names).map(describe));
  const id = sha256(JSON.stringify(['quiet', files])).slice(0, 16);
  const contents = Object.fromEntries(Object.keys(names).map((role) => [role, role]));
  return { ...contents, 'manifest.json': JSON.stringify({ format, id, cmdline: 'quiet', files }) };
}

async function zipOf(files, prefix = '') {
  const [zip, file] = [new yazl.ZipFile(), path.join(temporaryFolder(), 'image.zip')];
  for (const [name, text] of Object.entries<string>(files))
    if (text !== undefined) zip.addBuffer(Buffer.from(text), prefix + name);
  zip.end();
  await pipeline(zip.outputStream, createWriteStream(file));
  return file;
}

test('the real image is saved and taken, the provider accepts it, and nothing builds another', async () => {
  const [checkout, downloads] = [temporaryFolder(), temporaryFolder()];
  for (const name of ['guest', 'scripts', 'package-lock.json'])
    cpSync(path.join(root, name), path.join(checkout, name), { recursive: true });
  symlinkSync(path.join(root, 'node_modules'), path.join(checkout, 'node_modules'));
  const env = { INIT_CWD: downloads, PATH: temporaryFolder(), SANDPIPER_CACHE: temporaryFolder() };
  const node = (...args) => spawnSync(process.execPath, args, { cwd: checkout, env, encoding: 'utf8' });
  const { id } = await readImage(path.join(root, 'dist/guest'));
  await packImage(path.join(root, 'dist/guest'), path.join(downloads, 'my image.zip'));

  const taken = node('scripts/image.mjs', 'take', 'my image.zip');
  expect(taken).toMatchObject({ status: 0, stderr: expect.stringContaining(id) });
  const build = "await (await import('./scripts/guest-image.mjs')).buildImage()";
  expect(node('--input-type=module', '-e', build)).toMatchObject({ status: 0, stderr: '' });
  expect(await new Images(temporaryFolder()).obtain(id, path.join(checkout, 'dist/guest'))).toMatchObject({
    id,
  });
  expect(await readBuilds(path.join(checkout, 'dist'), 'agent')).toHaveLength(3);
});

test('a .vsix will do', async () => {
  const folder = path.join(temporaryFolder({ 'guest/old': '' }), 'guest');
  await unpackImage(await zipOf(smallImage(), 'extension/dist/guest/'), folder);
  expect(readFiles(folder)).toEqual(smallImage());
});

const cutShort = async () => {
  const file = await zipOf(smallImage());
  truncateSync(file, 300);
  return file;
};
const altered = (files) => () => zipOf({ ...smallImage(), ...files });

test.each([
  ['there is no such file', () => path.join(temporaryFolder(), 'absent')],
  ['its download was cut short', cutShort],
  ['it holds none', () => zipOf({ 'readme.txt': '' })],
  ['its kernel is missing', altered({ kernel: undefined })],
  ['its kernel has the wrong size', altered({ kernel: 'k' })],
  ['its kernel does not match its checksum', altered({ kernel: 'KERNEL' })],
  ['its manifest is damaged', altered({ 'manifest.json': '{' })],
  [
    'its manifest is damaged',
    altered({ 'manifest.json': smallImage()['manifest.json'].replace('quiet', 'x') }),
  ],
  ['its manifest is damaged', () => zipOf(smallImage({ kernel: '../kernel' }))],
  ['of a newer Sandpiper', () => zipOf(smallImage({ format: 2 }))],
])('a file is refused with "%s", and the old image stays', async (reason, make) => {
  const dist = temporaryFolder({ 'guest/kernel': 'old' });
  await expect(unpackImage(await make(), path.join(dist, 'guest'))).rejects.toThrow(reason);
  expect(readFiles(dist)).toEqual({ 'guest/kernel': 'old' });
  expect(readdirSync(dist)).toEqual(['guest']);
});
