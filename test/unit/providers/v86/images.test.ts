import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { Images, readImage } from '../../../../extension/providers/v86/images';
import { temporaryFolder } from '../../../support/folders';

const ID = '0123456789abcdef';
const ROLES = ['bios', 'kernel', 'initrd', 'root', 'notices'];
const REMEDY = /npm run build.*local provider/;

function setUp(changes = {}) {
  const describe = (name: string) => ({
    name,
    size: name.length,
    sha256: createHash('sha256').update(name).digest('hex'),
  });
  const files = Object.fromEntries(ROLES.map((role) => [role, describe(role)]));
  const source = temporaryFolder({
    ...Object.fromEntries(ROLES.map((role) => [role, role])),
    'manifest.json': JSON.stringify({ format: 1, id: ID, cmdline: '', files, ...changes }),
  });
  const folder = temporaryFolder();
  return { source, folder, images: new Images(folder) };
}

test('the copy outlives a change to the original, and its removal', async () => {
  const { source, images } = setUp();
  await images.obtain(ID, source);
  writeFileSync(path.join(source, 'root'), 'ROOT');
  rmSync(source, { recursive: true });
  const image = await images.obtain(ID, source);
  expect(readFileSync(path.join(image.folder, 'root'), 'utf8')).toBe('root');
});

test('a damaged copy is made again, but never from another image', async () => {
  const { source, images } = setUp();
  const root = path.join((await images.obtain(ID, source)).folder, 'root');
  writeFileSync(root, 'ROOT');
  const other = setUp({ id: 'f'.repeat(16) }).source;
  await expect(images.obtain(ID, other)).rejects.toThrow('is not the same');
  await images.obtain(ID, source);
  expect(readFileSync(root, 'utf8')).toBe('root');
});

test.each([
  ['changed', (file: string) => writeFileSync(file, 'KERNEL')],
  ['missing', (file: string) => rmSync(file)],
])('an original with a %s file is refused with the remedy, and nothing is kept', async (_name, damage) => {
  const { source, folder, images } = setUp();
  damage(path.join(source, 'kernel'));
  const obtaining = images.obtain(ID, source);
  await expect(obtaining).rejects.toThrow('kernel is missing or has changed');
  await expect(obtaining).rejects.toThrow(REMEDY);
  expect(readdirSync(folder)).toEqual([]);
});

test('a missing or senseless manifest is refused with the remedy', async () => {
  await expect(readImage(temporaryFolder())).rejects.toThrow(REMEDY);
  await expect(readImage(temporaryFolder({ 'manifest.json': '{' }))).rejects.toThrow(REMEDY);
  await expect(readImage(setUp({ id: '../outside' }).source)).rejects.toThrow(REMEDY);
});

test('pruning removes only what is not needed', async () => {
  const { source, folder, images } = setUp();
  const otherId = 'f'.repeat(16);
  await images.obtain(ID, source);
  await images.obtain(otherId, setUp({ id: otherId }).source);
  await images.prune(async () => [ID]);
  expect(readdirSync(folder)).toEqual([ID]);
});
