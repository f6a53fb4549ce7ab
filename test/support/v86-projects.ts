// Three small projects, and a loopback server that is the npm registry and the package index of their dependency.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from './folders';

const WHEEL = 'doubler-1.0-py3-none-any.whl';

/** Each `command` installs what the project needs from the server at `url`, and runs its tests, which print `passed`. */
export const PROJECTS = {
  Node: {
    files: {
      'package.json': JSON.stringify({
        scripts: { test: 'node test.js' },
        dependencies: { doubler: '^1.0.0' },
      }),
      'test.js': `require('node:test')('doubles', () => require('node:assert').equal(require('doubler')(21), 42));`,
    },
    command: (url) => `export npm_config_registry=${url}/npm/; npm install --no-audit && npm test`,
    passed: /pass 1\n/,
  },
  Python: {
    files: {
      'requirements.txt': 'doubler\n',
      'test_doubler.py': [
        'import unittest, doubler',
        'class Doubler(unittest.TestCase):',
        '    def test_doubles(self): self.assertEqual(doubler.double(21), 42)',
      ].join('\n'),
    },
    command: (url) =>
      `export PIP_INDEX_URL=${url}/simple/; python3 -m venv .venv && . .venv/bin/activate && ` +
      'pip install -r requirements.txt && python -m unittest 2>&1',
    passed: /Ran 1 test .*\n\nOK/,
  },
  C: {
    files: {
      Makefile: 'CFLAGS = -O2 -Wall\ntest: check\n\t./check\ncheck: check.o doubler.o\n',
      'doubler.c': 'int doubled(int number) { return 2 * number; }\n',
      'check.c':
        '#include <assert.h>\n#include <stdio.h>\nint doubled(int);\n' +
        'int main(void) { assert(doubled(21) == 42); puts("1 passed"); }\n',
    },
    command: () => 'make test',
    passed: /^1 passed$/m,
  },
};

/** Serves until the test ends. */
export async function servePackages() {
  const server = createServer((request, response) => {
    const [type, content] = files[request.url] ?? [];
    response.writeHead(content ? 200 : 404, { 'content-type': type ?? 'text/plain' }).end(content);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${host}`;
  const files = packageFiles(url);
  return { host, url };
}

/** The type and content of each path of a server at `url`. */
export function packageFiles(url: string) {
  const tarball = packForNpm();
  const dist = {
    tarball: `${url}/npm/doubler.tgz`,
    integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
  };
  const versions = { '1.0.0': { name: 'doubler', version: '1.0.0', dist } };
  return {
    '/npm/doubler': ['application/json', JSON.stringify({ name: 'doubler', versions })],
    '/npm/doubler.tgz': ['application/octet-stream', tarball],
    '/simple/doubler/': ['text/html', `<!DOCTYPE html><a href="/${WHEEL}">${WHEEL}</a>`],
    [`/${WHEEL}`]: ['application/octet-stream', packForPip()],
  };
}

function packForNpm() {
  const cwd = temporaryFolder({
    'package/package.json': JSON.stringify({ name: 'doubler', version: '1.0.0' }),
    'package/index.js': 'module.exports = (number) => 2 * number;',
  });
  return execFileSync('tar', ['-cz', 'package'], { cwd });
}

function packForPip() {
  const about = 'doubler-1.0.dist-info';
  const cwd = temporaryFolder({
    'doubler.py': 'def double(number): return 2 * number\n',
    [`${about}/METADATA`]: 'Metadata-Version: 2.1\nName: doubler\nVersion: 1.0\n',
    [`${about}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${about}/RECORD`]: ['doubler.py', `${about}/METADATA`, `${about}/WHEEL`, `${about}/RECORD`]
      .map((name) => `${name},,\n`)
      .join(''),
  });
  execFileSync('python3', ['-m', 'zipfile', '-c', WHEEL, 'doubler.py', about], { cwd });
  return readFileSync(path.join(cwd, WHEEL));
}
