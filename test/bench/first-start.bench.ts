import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../scripts/programs.mjs';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { record } from './measure';

test('the first start', async () => {
  const clone = temporaryFolder();
  execFileSync('git', ['clone', '--quiet', root, clone]);
  // npm's own variables would tie a nested npm to this checkout, and a display would open the desktop's VS Code.
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(npm_(package|lifecycle|config_(local_)?prefix)|INIT_CWD|VITEST|NODE_ENV|(WAYLAND_)?DISPLAY)/.test(
        name,
      ),
  );
  const env = {
    ...Object.fromEntries(inherited),
    SANDPIPER_HOME: Sandpiper.forTest().home,
    SANDPIPER_CACHE: temporaryFolder(),
    npm_config_cache: temporaryFolder(),
    CONDA_PKGS_DIRS: temporaryFolder(),
  };
  const began = performance.now();
  const seconds = () => (performance.now() - began) / 1000;

  const editor = spawn('npm', ['start'], { cwd: clone, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(editor, 'close');
  onTestFinished(async () => void (editor.kill(), await ended));
  let output = '';
  editor.stdout.on('data', (text) => (output += text));
  await expect.poll(() => editor.exitCode ?? output, { timeout: 1_500_000 }).toMatch('Address:');
  record({ work: 'A first `npm start`, until the editor is served', unit: 's', samples: [seconds()] });

  const run = ['--prefix', clone, 'start', '--silent', '--', 'run', '--', 'uname', '-m'];
  expect((await promisify(execFile)('npm', run, { cwd: temporaryFolder(), env })).stdout).toBe('i686\n');
  record({
    work: 'The same, until a command has run on `v86` too',
    unit: 's',
    samples: [seconds()],
    atMost: 180,
  });
});
