import { execFile } from 'node:child_process';
import { open } from 'node:fs/promises';
import { beforeEach, expect, test, vi } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { write } from '../../support/files-suite';
import { temporaryFolder } from '../../support/folders';

// No test can cut the power, so these watch what is asked of the system.
vi.mock('node:fs/promises', { spy: true });
vi.mock('node:child_process', async (original) => ({ ...(await original()), execFile: vi.fn() }));
beforeEach(() => void vi.clearAllMocks());

const flushed = (root) => open.mock.calls.map(([location]) => location.slice(root.length)).sort();

test('flushes each written file where it now is, and each changed folder, once', async () => {
  const root = temporaryFolder({ 'a/old': '', 'untouched/file': '' });
  const files = createDiskFiles(root);
  await files.apply([write('a/new', ''), { op: 'move', path: 'a', to: 'b', overwrite: false }]);
  await files.flush();
  await files.flush();
  expect(flushed(root)).toEqual(['', '/a', '/b', '/b/new']);
});

test('a flush that fails says so, and the next one tries again', async () => {
  const root = temporaryFolder();
  const files = createDiskFiles(root);
  await files.apply([write('file', '')]);
  open.mockResolvedValueOnce({ sync: () => Promise.reject(new Error('EIO')), close: async () => {} });
  await expect(files.flush()).rejects.toThrow('could not be written to the disk (EIO)');
  open.mockClear();
  await files.flush();
  expect(flushed(root)).toEqual(['', '/file']);
});

test.for([
  [null, 0],
  [new Error('no such command'), 101],
])('a large batch is flushed by one command, or if that fails (%s) file by file', async ([error, opened]) => {
  const root = temporaryFolder();
  const files = createDiskFiles(root);
  execFile.mockImplementation((_program, _args, _options, done) => (done(error), {}));
  await files.apply(Array.from({ length: 100 }, (_, index) => write(String(index), '')));
  await files.flush();
  expect(execFile).toHaveBeenCalledOnce();
  expect(flushed(root)).toHaveLength(opened);
});
