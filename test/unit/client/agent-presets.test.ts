import path from 'node:path';
import { expect, test } from 'vitest';
import { credentialsFor } from '../../../extension/client/agents/keys';
import { readPresets } from '../../../extension/client/agents/presets';
import { temporaryFolder } from '../../support/folders';

const presetsIn = (text) => readPresets(temporaryFolder({ 'agents.json': text }));
const builtIn = (id) => presetsIn('').find((preset) => preset.id === id);

test('a file of format 1 changes one field of a preset, and adds another', () => {
  const presets = readPresets(path.join(import.meta.dirname, '../../fixtures/stored/agents-1'));
  expect(presets.map(({ id }) => id)).toEqual(['claude', 'codex', 'gemini', 'opencode', 'mine']);
  expect(presets[0]).toEqual({ ...builtIn('claude'), hosts: ['npm'] });
  expect(presets[4]).toMatchObject({ title: 'My Agent', command: ['my-agent', '--yes'], native: true });
});

test('a BOM, CRLF and comments change nothing', () => {
  const presets = presetsIn('\ufeff{\r\n\r\n// mine\r\n"mine": { "command": ["x"], },\r\n}');
  expect(presets.at(-1)).toMatchObject({ id: 'mine', title: 'mine', command: ['x'] });
});

test.each([
  ['{ "mine": {} }', '"mine" is wrong (command'],
  ['{ "mine": { "command": "x --y" } }', '"mine" is wrong (command'],
  ['{ "claude": { "host": [] } }', 'host'],
  ['{ "claude": null }', '"claude" must be an object'],
  ['{ "My Agent": { "command": ["x"] } }', 'lower-case letters'],
  ['{ "format": 2 }', 'newer Sandpiper'],
])('%s is refused, with the cause', (text, cause) => expect(() => presetsIn(text)).toThrow(cause));

test('each key that is set goes to its own host, and a gateway takes the place of that', () => {
  const environment = {
    ANTHROPIC_API_KEY: 'a',
    OPENAI_API_KEY: 'o',
    OPENAI_BASE_URL: 'https://gate.test:8443/v1',
  };
  expect(credentialsFor(builtIn('opencode'), { ...environment, OTHER_KEY: 'x' })).toEqual({
    secrets: [
      { name: 'ANTHROPIC_API_KEY', value: 'a', hosts: ['api.anthropic.com'] },
      { name: 'OPENAI_API_KEY', value: 'o', hosts: ['gate.test:8443'] },
    ],
    variables: { OPENAI_BASE_URL: 'https://gate.test:8443/v1' },
  });
});

test.each(['gate.test', 'https://me:hunter2@gate.test'])('the gateway %s is refused', (url) => {
  const environment = { OPENAI_API_KEY: 'o', OPENAI_BASE_URL: url };
  expect(() => credentialsFor(builtIn('codex'), environment)).toThrow(
    /^OPENAI_BASE_URL must be an http or https URL without a login\.$/,
  );
});
