import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  PROJECT_KEYS,
  projectOptions,
  readProject,
  stricterMode,
} from '../../../extension/client/project-file';
import { temporaryFolder } from '../../support/folders';

const read = (content) => readProject(temporaryFolder({ '.sandpiper.json': content }));
const CLEAN = '{\n  // why\n  "provider": "e2b",\n\n  "setup": "make", /* how */\n}\n';

test.each([
  ['comments and a trailing comma', CLEAN],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a BOM', `\ufeff${CLEAN}`],
  ['a schema', '{"$schema": "x", "provider": "e2b", "setup": "make"}'],
])('a file with %s is read', (_, text) => expect(read(text)).toEqual({ provider: 'e2b', setup: 'make' }));

test('a missing or empty file says nothing', () => {
  expect([readProject(temporaryFolder()), read(''), read('// later\n')]).toEqual([{}, {}, {}]);
});

test.each([
  ['{\n"provider" "v86"}', 'line 2'],
  [Buffer.from('\ufeff{}', 'utf16le'), 'UTF-8'],
  ['[]', 'an object'],
  ['{"Provider": "v86"}', '"Provider" is not one of provider'],
  ['{"isolate": false}', '"isolate" is not one of'],
  ['{"syncMode": "Review"}', 'two-way, review, push'],
  ['{"setup": "a\\rb"}', 'one line'],
  ['{"image": 1}', 'one line'],
  [' '.repeat(300_000), '256 KB'],
])('mistake %# is named', (text, cause) => expect(() => read(text)).toThrow(cause));

test('the sync mode can only get stricter', () => {
  expect(stricterMode('two-way', { syncMode: 'review' })).toBe('review');
  expect(stricterMode('review', { syncMode: 'two-way' })).toBe('review');
  expect(stricterMode('push', {})).toBe('push');
});

test('only an option that its provider opens to projects can be chosen', () => {
  const container = { id: 'container', projectOptions: { image: 'image' } };
  expect(projectOptions({ image: 'debian', template: 'x' }, container)).toEqual({ image: 'debian' });
  expect(projectOptions({ image: '/a/folder/of/the/host' }, { id: 'v86' })).toEqual({});
  expect(projectOptions({ provider: 'e2b', image: 'debian' }, container)).toEqual({});
});

test('the schema has the same keys', () => {
  const schema = JSON.parse(
    readFileSync(new URL('../../../media/project.schema.json', import.meta.url), 'utf8'),
  );
  expect(Object.keys(schema.properties)).toEqual(['$schema', ...PROJECT_KEYS]);
});
