import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packImage } from '../../scripts/image-file.mjs';
import { sandpiperIn } from './support/sandpiper';
import { checkout, ROOT, run, toWindows } from './support/wine';

async function npmIn(folder: string) {
  const registry = createServer((_request, response) => response.writeHead(404).end());
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void registry.close());
  const env = {
    ...sandpiperIn(folder).env,
    npm_config_registry: `http://127.0.0.1:${registry.address().port}/`,
    npm_config_update_notifier: 'false',
  };
  return (...args: string[]) => run(['cmd', '/c', 'npm', ...args], { cwd: folder, env });
}

test('npm start runs npm and the bundler, says that it cannot build the image, and runs the command line', async () => {
  const folder = checkout();
  const npm = await npmIn(folder);
  // As after an install that was interrupted at its very end.
  rmSync(path.join(folder, 'node_modules/.package-lock.json'));
  const first = await npm('start', '-s', '--', 'ls', '--json');
  expect(first.stderr).toMatch(/Installing npm packages[^]*Building the extension/);
  expect(first, first.stderr).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(existsSync(path.join(folder, 'dist/extension.js'))).toBe(true);
  await expect
    .poll(() => readFileSync(path.join(folder, 'dist/guest.build.log'), 'utf8'))
    .toContain('Docker or Podman');
});

test('a checkout takes the image from a file, and then runs a command in v86', async () => {
  const folder = checkout();
  const npm = await npmIn(folder);
  const file = path.join(folder, 'image.zip');
  await packImage(path.join(ROOT, 'dist/guest'), file);
  const taken = await npm('run', '-s', 'image', '--', 'take', toWindows(file));
  expect(taken.code, taken.stderr).toBe(0);
  const booted = await npm('start', '-s', '--', 'boot', '--name', 'box');
  expect(booted.code, booted.stderr).toBe(0);
  expect(await npm('start', '-s', '--', 'exec', 'box', '--', 'uname')).toEqual({
    code: 0,
    stdout: 'Linux\n',
    stderr: '',
  });
});
