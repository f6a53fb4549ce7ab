import { expect, it } from 'vitest';
import { LinkResolver } from '../../../extension/editor/files/link-resolver';
import { FileError } from '../../../extension/sandbox/errors';
import { parentOf } from '../../../extension/sandbox/paths';

const link = (target) => ({ kind: 'link', target });
const ENTRIES = {
  real: { kind: 'folder' },
  'real/a': { kind: 'file' },
  'real/up': link('../alias/a'),
  alias: link('real'),
  absolute: link('/workspace/real/a'),
  outside: link('/etc/passwd'),
  above: link('../x'),
  circle: link('circle/x'),
  dangling: link('nothing'),
};

const links = new LinkResolver(async (path) => {
  if (ENTRIES[path]) return ENTRIES[path];
  const isInFolder = parentOf(path) === '' || ENTRIES[parentOf(path)]?.kind === 'folder';
  throw new FileError(isInFolder ? 'absent' : 'not-folder', path);
}, '/workspace');

it.each(['real/a', 'alias/a', 'alias/up', 'absolute'])('follows %s to its file', async (path) => {
  expect((await links.target(path)).path).toBe('real/a');
});

it.each([
  ['outside', 'denied'],
  ['above', 'denied'],
  ['circle', 'denied'],
  ['dangling', 'absent'],
  ['real/a/b', 'not-folder'],
])('refuses %s as %s', async (path, problem) => {
  await expect(links.target(path)).rejects.toMatchObject({ problem });
});
