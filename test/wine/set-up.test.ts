import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packImage } from '../../scripts/image-file.mjs';
import { writeFiles } from '../support/folders';
import { sandpiperIn } from './support/sandpiper';
import { checkout, ROOT, run, toWindows } from './support/wine';

async function npmIn(folder: string) {
  const registry = createServer((_request, response) => response.writeHead(404).end());
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void registry.close());
  const env = {
    ...sandpiperIn(folder).env,
    npm_config_registry: `http://127.0.0.1:${registry.address().port}/`,
    npm_config_fetch_retries: '0',
    npm_config_update_notifier: 'false',
  };
  return (...args: string[]) => run(['cmd', '/c', 'npm', ...args], { cwd: folder, env });
}

/** npm would download again each package whose commands lack the shims that it makes only on Windows. */
function addShims(folder: string) {
  const { packages } = JSON.parse(readFileSync(path.join(folder, 'package-lock.json'), 'utf8'));
  for (const [name, { bin = {} }] of Object.entries(packages).filter(([name]) => name !== '')) {
    const shims = `${name.slice(0, name.lastIndexOf('node_modules/'))}node_modules/.bin`;
    for (const command of Object.keys(bin))
      for (const ending of ['', '.cmd', '.ps1']) writeFiles(folder, { [`${shims}/${command}${ending}`]: '' });
  }
}

/** One that npm can install with no registry. */
function addDependency(folder: string) {
  writeFiles(folder, { 'package/package.json': JSON.stringify({ name: 'added', version: '1.0.0' }) });
  execFileSync('tar', ['-czf', 'added.tgz', 'package'], { cwd: folder });
  const edit = (name: string, change) => {
    const json = JSON.parse(readFileSync(path.join(folder, name), 'utf8'));
    change(json);
    // It may be a second name of the cache's.
    rmSync(path.join(folder, name));
    writeFiles(folder, { [name]: JSON.stringify(json) });
  };
  edit('package.json', ({ dependencies }) => (dependencies.added = 'file:added.tgz'));
  edit('package-lock.json', ({ packages }) => {
    packages[''].dependencies.added = 'file:added.tgz';
    packages['node_modules/added'] = { version: '1.0.0', resolved: 'file:added.tgz' };
  });
  edit('node_modules/.package-lock.json', () => undefined);
}

test('npm start runs npm and the bundler, says that it cannot build the image, and runs the command line', async () => {
  const folder = checkout();
  const npm = await npmIn(folder);
  addShims(folder);
  addDependency(folder);
  const first = await npm('start', '-s', '--', 'ls', '--json');
  expect(first.stderr).toMatch(/Installing npm packages[^]*Building the extension/);
  expect(first, first.stderr).toMatchObject({ code: 0, stdout: '[]\n' });
  const made = ['dist/extension.js', 'node_modules/added/package.json'];
  expect(made.filter((name) => existsSync(path.join(folder, name)))).toEqual(made);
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
