import { statSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { exportFiles } from '../../extension/sync/export';
import { readFiles, temporaryFolder } from '../support/folders';
import { diskWorkspace } from '../support/sync-scenarios/rig';

test('what is private stays so in an export', async () => {
  const [workspace, folder] = [diskWorkspace(), temporaryFolder()];
  const closed = ['above', 'above/keys', 'above/keys/token'];
  await workspace.run(
    `umask 022; mkdir -p above/keys; touch above/keys/open above/keys/token; chmod go-rwx ${closed.join(' ')}`,
  );
  await exportFiles(workspace.files, createDiskFiles(folder), ['above/keys']);
  const isPrivate = (name: string) => (statSync(path.join(folder, name)).mode & 0o077) === 0;
  expect([...closed, 'above/keys/open'].filter(isPrivate)).toEqual(closed);
});

test('files that only have the names of side files are each exported once', async () => {
  const files = Object.fromEntries(
    ['a', 'a-wal', 'a-wal-wal', 'a-shm', 'b-journal'].map((name) => [name, name.padEnd(512)]),
  );
  const [from, folder] = [temporaryFolder(files), temporaryFolder()];
  const result = await exportFiles(createDiskFiles(from), createDiskFiles(folder), undefined);
  expect(result).toMatchObject({ files: 5, failed: [] });
  expect(readFiles(folder)).toEqual(files);
});
