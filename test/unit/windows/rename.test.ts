import { renameSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { renameWhenReleased, whenReleased } from '../../../extension/sandbox/rename';
import { renameFolder } from '../../../scripts/rename.mjs';
import { outcomes, write } from '../../support/files-suite/helpers';
import { readFiles, temporaryFolder } from '../../support/folders';

vi.mock('node:fs/promises', { spy: true });
vi.mock('node:fs', { spy: true });

const HELD = Object.assign(new Error('operation not permitted'), { code: 'EPERM' });

function renaming(files, refusals: number) {
  const folder = temporaryFolder(files);
  vi.mocked(rename).mockReset();
  for (let count = 0; count < refusals; count++) vi.mocked(rename).mockRejectedValueOnce(HELD);
  return {
    folder,
    on: (platform) => renameWhenReleased(path.join(folder, 'draft'), path.join(folder, 'final'), platform),
  };
}

test('on Windows, a new folder is renamed once the virus scanner lets go', async () => {
  const { folder, on } = renaming({ 'draft/a': '1' }, 3);
  await on('win32');
  expect(readFiles(folder)).toEqual({ 'final/a': '1' });
});

test('so is one that the set-up has filled', async () => {
  const { folder } = renaming({ 'draft/a': '1' }, 1);
  await renameFolder(path.join(folder, 'draft'), path.join(folder, 'final'), 'win32');
  expect(readFiles(folder)).toEqual({ 'final/a': '1' });
});

test('elsewhere, and over a folder, a refusal is final', async () => {
  await expect(renaming({ 'draft/a': '1' }, 1).on('linux')).rejects.toBe(HELD);
  await expect(renaming({ 'draft/a': '1', 'final/a': '2' }, 1).on('win32')).rejects.toBe(HELD);
});

test('sync tries a file again too, but not over one that has appeared meanwhile', async () => {
  const folder = temporaryFolder();
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  onTestFinished(() => platform.mockRestore());
  const writeWhileHeld = (name, meanwhile) => {
    vi.mocked(renameSync).mockImplementationOnce(() => {
      meanwhile();
      throw HELD;
    });
    return outcomes(createDiskFiles(folder), write(name, 'theirs', { guard: 'absent' }));
  };
  expect(await writeWhileHeld('a', () => undefined)).toEqual(['ok']);
  expect(await writeWhileHeld('b', () => writeFileSync(path.join(folder, 'b'), 'mine'))).toEqual(['changed']);
  expect(readFiles(folder)).toEqual({ a: 'theirs', b: 'mine' });
});

test('a refusal that lasts is reported in the end', async () => {
  const action = vi.fn().mockRejectedValue(HELD);
  await expect(whenReleased(action, { platform: 'win32', patienceMs: 30 })).rejects.toBe(HELD);
});
