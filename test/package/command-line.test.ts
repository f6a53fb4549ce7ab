import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, inject, onTestFinished, test } from 'vitest';
import { installNode } from '../../scripts/code-server.mjs';
import { root } from '../../scripts/programs.mjs';
import { temporaryFolder } from '../support/folders';
import { scaled } from '../support/thorough';

const scratch = mkdtempSync(path.join(tmpdir(), 'sandpiper-install-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

process.env.NODE_EXTRA_CA_CERTS = inject('certificates');

// npm's own variables would tie a nested npm to this checkout.
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|VITEST|NODE_ENV)/.test(name)),
);
const run = async (cwd, program, args, env = {}) =>
  (await promisify(execFile)(program, args, { cwd, env: { ...outside, ...env } })).stdout;

const SOURCES = {
  async 'npm pack'() {
    // Packing a checkout would build it again, under the tests that are using it.
    const copy = path.join(scratch, 'built');
    for (const name of ['package.json', 'README.md', 'LICENSE', 'dist', 'media', 'docs']) {
      cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
    }
    await run(copy, 'npm', ['pkg', 'delete', 'scripts.prepare']);
    return path.join(copy, (await run(copy, 'npm', ['pack', '--silent'])).trim());
  },
  async 'a git URL'() {
    const copy = path.join(scratch, 'repository');
    const names = (
      await run(root, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])
    ).split('\0');
    for (const name of names.filter((one) => one && existsSync(path.join(root, one))))
      cpSync(path.join(root, name), path.join(copy, name));
    await run(copy, 'sh', [
      '-c',
      'git init -q && git add . && git -c user.name=Tests -c user.email=tests@sandpiper.invalid commit -qm all',
    ]);
    return `git+file://${copy}`;
  },
};

test.each(scaled(['npm pack'], Object.keys(SOURCES)))(
  'the command line installs from %s, and runs its main job on this Node and on 24',
  { timeout: 900_000 },
  async (source) => {
    const prefix = temporaryFolder();
    mkdirSync(path.join(prefix, 'lib'));
    await run(prefix, 'npm', [
      'install',
      '--global',
      '--prefix',
      prefix,
      '--prefer-offline',
      await SOURCES[source](),
    ]);

    const home = temporaryFolder();
    for (const node of [process.execPath, await installNode()]) {
      const env = {
        SANDPIPER_HOME: home,
        PATH: [path.join(prefix, 'bin'), path.dirname(node), process.env.PATH].join(path.delimiter),
      };
      const sandpiper = (...args) => run(temporaryFolder(), 'sandpiper', args, env);
      onTestFinished(async () => void (await run(tmpdir(), 'sandpiper', ['service', 'stop'], env)));
      expect(await sandpiper('run', '--', 'uname', '-m')).toBe('i686\n');
      expect(await sandpiper('run', '--provider', 'local', '--', 'pwd')).toBe('/workspace\n');
      expect(await sandpiper('diagnostics')).toContain(
        `Node ${(await run(prefix, node, ['-p', 'process.versions.node'])).trim()}`,
      );
      await sandpiper('service', 'stop');
    }
  },
);
