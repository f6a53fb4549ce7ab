import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';

test('a script that fails over its CRLF is named, and no other failure is blamed on that', async () => {
  const folder = temporaryFolder({
    'sub/configure': '#!/bin/sh\r\ntrue\r\n',
    'build.sh': 'cd sub\r\n',
    'fails.sh': 'false\n',
    'data.txt': 'a\r\n',
  });
  const sandpiper = Sandpiper.forTest();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--sync', folder]);
  const complaint = async (...argv) => (await sandpiper.run(['exec', 'box', '--', ...argv])).stderr;
  expect(await complaint('sh', '-c', 'chmod +x sub/configure && sub/configure')).toContain(
    'sub/configure has Windows line endings (CRLF)',
  );
  expect(await complaint('sh', 'build.sh')).toContain('build.sh has Windows line endings');
  expect(await complaint('sh', 'fails.sh')).toBe('');
  expect(await complaint('grep', 'b', 'data.txt')).toBe('');
});
