// Runs vitest itself on Windows' Node: v86's conformance suite with the sync scenarios, and the main job.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { shellIn } from '../support/shell-in';
import { CANNOT_PASS } from './support/cannot-pass';
import { builtCheckout, fromWindows, NODE, ROOT, run } from './support/wine';

const REPORT = path.join(ROOT, 'test-results/inside-wine.json');

async function serveShell() {
  const secret = `/${randomUUID()}`;
  const server = createServer(async (request, response) => {
    if (request.url !== secret) return response.writeHead(404).end();
    const { cwd, script } = await json(request);
    await shellIn(fromWindows(cwd), script).then(
      (output) => response.end(output),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}${secret}`, close: () => server.close() };
}

let files;
beforeAll(async () => {
  const [cwd, shell] = [builtCheckout(), await serveShell()];
  const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'test/wine/inside/vitest.config.mjs'];
  const { stderr } = await run([NODE, ...vitest, '--reporter=json', '--outputFile=report.json'], {
    cwd,
    env: { SANDPIPER_TEST_SHELL: shell.url },
  }).finally(shell.close);
  console.error(stderr);
  cpSync(path.join(cwd, 'report.json'), REPORT);
  files = JSON.parse(readFileSync(REPORT, 'utf8')).testResults;
});

test('every file loads and has tests that pass', () => {
  const names = files.map(({ name }) => name.replace(/.*\/test\//, ''));
  expect(names).toEqual(expect.arrayContaining(['conformance/v86.test.ts', 'service/main-job.test.ts']));
  for (const { name, message, assertionResults } of files) {
    expect(message, name).toBe('');
    expect(
      assertionResults.map(({ status }) => status),
      name,
    ).toContain('passed');
  }
});

test('every test passes, but for those that cannot there', () => {
  const results = files.flatMap(({ assertionResults }) => assertionResults);
  const failed = results.filter(({ status }) => status !== 'passed');
  console.log(
    `Under Wine, ${results.length - failed.length} of ${results.length} tests passed. See ${REPORT}.`,
  );
  expect(failed.map(({ title }) => title).sort()).toEqual(Object.keys(CANNOT_PASS).sort());
});
