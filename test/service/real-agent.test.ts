// Gemini CLI itself, installed by its built-in preset. Its registry and its API are on loopback.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { expect, test } from 'vitest';
import { downloadCodingAgent } from '../../scripts/coding-agent.mjs';
import { Sandpiper } from '../support/cli';
import { startGeminiApi } from '../support/coding-agents/gemini-api';
import { startNpmRegistry } from '../support/coding-agents/npm-registry';
import { git, repositoryWith } from '../support/coding-agents/repository';
import { temporaryFolder } from '../support/folders';

const PROJECT = {
  'sum.js': 'exports.sum = (a, b) => a - b;\n',
  'test.js': 'require("assert").equal(require("./sum").sum(2, 3), 5); console.log("green");\n',
};

test('Gemini CLI fixes a failing test without ever holding its key, and its commit merges', async () => {
  const key = `key-${randomUUID()}`;
  const registry = await startNpmRegistry(await downloadCodingAgent());
  const api = await startGeminiApi(key, [
    'node test.js',
    'sed -i "s/a - b/a + b/" sum.js && node test.js && git commit -qam "Add instead of subtracting"',
    'grep -ah GEMINI_API_KEY= -z /proc/[0-9]*/environ | tr "\\0" "\\n" | sort -u',
  ]);
  const sandpiper = Sandpiper.forTest({
    npm_config_registry: registry.url,
    GOOGLE_GEMINI_BASE_URL: api.url,
    GEMINI_API_KEY: key,
    NODE_EXTRA_CA_CERTS: path.join(temporaryFolder({ ca: api.ca }), 'ca'),
  });
  const folder = repositoryWith(PROJECT);
  const argv = ['--', '--model', 'scripted', '--prompt', 'Fix the test'];
  const { code, stdout, stderr } = await sandpiper.run(['agent', 'gemini', '--name', 'box', ...argv], {
    cwd: folder,
  });

  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: 'All done.\n' });
  const [red, green, variables] = api.outputs;
  expect(red).toContain('AssertionError');
  expect(green).toContain('green');
  expect(variables).toContain('GEMINI_API_KEY=sandpiper-secret-');
  expect(variables).not.toContain(key);
  // The agent, its template, and all that it has written are in there.
  expect(spawnSync('grep', ['-rqaF', '-D', 'skip', key, sandpiper.home]).status).toBe(1);
  const { totals } = await sandpiper.json(['network', 'box']);
  expect(totals.map(({ target }) => target)).toEqual([new URL(api.url).host]);

  expect(git(folder, 'status', '--porcelain')).toBe('');
  await sandpiper.ok(['merge', 'box']);
  expect(git(folder, 'log', '--format=%s')).toBe('Add instead of subtracting\nfirst');
  expect(execFileSync(process.execPath, ['test.js'], { cwd: folder, encoding: 'utf8' })).toBe('green\n');
});
