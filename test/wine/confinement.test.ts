import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cacheFolder } from '../../scripts/cache.mjs';
import { readFiles, writeFiles } from '../support/folders';
import { newFolder, NODE, run } from './support/wine';

test('a Windows program changes nothing outside the prefix, although a link shows it the way', async () => {
  const outside = mkdtempSync(path.join(cacheFolder(), 'wine-outside-'));
  onTestFinished(() => rmSync(outside, { recursive: true }));
  writeFiles(outside, { kept: 'whole' });
  const cwd = newFolder('linked');
  symlinkSync(outside, path.join(cwd, 'link'));
  const node = (script: string) => run([NODE, '-p', script], { cwd });

  expect(await node('fs.readFileSync("link/kept", "utf8")')).toMatchObject({ code: 0, stdout: 'whole\n' });
  expect((await node('fs.writeFileSync("link/new", "")')).code).not.toBe(0);
  await node('fs.rmSync("link", { recursive: true, force: true })');
  expect(readFiles(outside)).toEqual({ kept: 'whole' });
});
