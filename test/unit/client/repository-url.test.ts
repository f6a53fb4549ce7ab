import { expect, test } from 'vitest';
import { parseRepositoryUrl } from '../../../extension/client/repository-url';

test.each([
  ['https://git.test/team/app.git', 'https://git.test/team/app.git'],
  [' https://git.test/team/app/?tab=readme#top\r\n', 'https://git.test/team/app/'],
  ['git clone https://git.test/team/app', 'https://git.test/team/app'],
  ['git.test/team/app', 'https://git.test/team/app'],
  ['git@git.test:team/app.git', 'https://git.test/team/app.git'],
  ['ssh://git@git.test:2222/team/app.git', 'https://git.test/team/app.git'],
  ['git://git.test/app/.git', 'https://git.test/app/.git'],
])('%j is cloned from %s', (pasted, href) => {
  expect(parseRepositoryUrl(pasted)).toEqual({ href, host: 'git.test', name: 'app', user: '', password: '' });
});

test('a login is kept apart from the address', () => {
  expect(parseRepositoryUrl('http://me:p%40ss%@127.0.0.1:8080/app')).toMatchObject({
    href: 'http://127.0.0.1:8080/app',
    host: '127.0.0.1:8080',
    user: 'me',
  });
  expect(parseRepositoryUrl('https://me:p%40ss@git.test/app').password).toBe('p@ss');
});

test.each([
  '',
  'app',
  '/srv/app',
  'C:\\app',
  '../a/b',
  'file:///srv/app',
  'ext::sh -c id',
  '--upload-pack=id',
  'https://git.test',
])('%j is refused', (pasted) =>
  expect(() => parseRepositoryUrl(pasted)).toThrow('Give the URL of a repository'),
);
