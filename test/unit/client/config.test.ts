import path from 'node:path';
import { expect, test } from 'vitest';
import { optionsIn, readConfig } from '../../../extension/client/config';
import { temporaryFolder } from '../../support/folders';

const read = (text) => readConfig(temporaryFolder({ 'config.json': text }));

test('a config of format 1 opens whole', () => {
  const config = readConfig(path.join(import.meta.dirname, '../../fixtures/stored/config-1'));
  expect(config.provider).toBe('auto');
  expect(optionsIn(config, 'container')).toEqual({ image: 'debian:12', network: true });
});

test('it may be saved with a BOM, CRLF, comments and no format', () => {
  expect(read('\ufeff{\r\n  // mine\r\n  "provider": "local",\r\n}\r\n\r\n')).toEqual({ provider: 'local' });
  expect(read('')).toEqual({});
});

test.each([
  ['{ "provider": 1 }', /"provider" has a value of the wrong type/],
  ['{ "Provider": "local" }', /"Provider" is not "provider"/],
  ['{ "v86.memoryMB": null }', /wrong type/],
  ['{ "format": 2 }', /newer Sandpiper/],
  ['{\n provider }', /config.json cannot be used: line 2/],
])('%j is refused with its cause', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});
