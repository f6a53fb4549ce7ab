// The image as `npm start` builds it, in a copy of the checkout, and what a boot makes of that meanwhile.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { imageStatus } from '../../extension/providers/v86/images';
import { unpackStockKernel } from '../../guest/recipe/stock-kernel.mjs';
import { cacheFolder } from '../../scripts/cache.mjs';
import { root } from '../../scripts/programs.mjs';
import { isAlive } from '../support/cli';
import { texts, write } from '../support/files-suite';
import { temporaryFolder } from '../support/folders';
import { sh, V86Bench } from '../support/v86';

beforeAll(() => unpackStockKernel());

/** A checkout with no image, whose cache has neither an image nor the compiled kernel. */
function newCheckout() {
  const [checkout, cache] = [temporaryFolder(), temporaryFolder()];
  for (const name of ['guest', 'scripts'])
    cpSync(path.join(root, name), path.join(checkout, name), { recursive: true });
  for (const name of readdirSync(cacheFolder()).filter((entry) => !/^guest-(image|kernel)-/.test(entry)))
    symlinkSync(path.join(cacheFolder(), name), path.join(cache, name));
  const image = path.join(checkout, 'dist/guest');
  const statusFile = `${image}.build.json`;
  const status = () => JSON.parse(readFileSync(statusFile, 'utf8'));
  const script = `await (await import('./scripts/guest-image.mjs')).buildImageInBackground()`;
  const start = async (env = {}) => {
    const options = { cwd: checkout, env: { ...process.env, SANDPIPER_CACHE: cache, ...env } };
    return (await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options))
      .stderr;
  };
  /** Starts a build, and holds it where it is. */
  const startHeld = async () => {
    expect(await start()).toContain('in the background');
    const { pid } = status();
    process.kill(pid, 'SIGSTOP');
    onTestFinished(() => void (isAlive(pid) && process.kill(-pid, 'SIGKILL')));
    return pid;
  };
  const bench = new V86Bench({ installation: () => path.dirname(image) });
  onTestFinished(() => bench.dispose());
  return { image, statusFile, status, start, startHeld, bench };
}

test("a boot waits for the one build, can be cancelled, and then runs on Debian's own kernel", async () => {
  const { image, statusFile, status, start, startHeld, bench } = newCheckout();
  const pid = await startHeld();
  expect(await start()).toBe('');
  expect(status().pid).toBe(pid);
  expect(await bench.provider.examine({}, undefined)).toMatchObject({
    notes: [expect.stringContaining('being built')],
  });

  const [ref, cancel, shown] = [bench.newRef(), new AbortController(), []];
  const progress = (message) => (shown.push(message), cancel.abort());
  await expect(
    bench.provider.create(ref, { ...bench.operation(cancel.signal), progress }),
  ).rejects.toMatchObject({ code: 'cancelled' });
  expect(shown).toEqual([expect.stringMatching(`^Waiting for the Linux image .*: ${status().step}$`)]);
  expect(await bench.state(ref)).toBe('absent');

  const booting = bench.boot();
  process.kill(pid, 'SIGCONT');
  const { ref: booted, sandbox } = await booting;
  await sandbox.files.apply([write('sent', 'kept')]);
  const rename = `perl -e 'rename "/usr/share/nano", "/usr/share/moved" or die $!'`;
  expect(await sh(sandbox, `${rename}; uname -r`)).toMatch(/-686\n$/);
  await bench.provider.stop(booted);
  expect(await texts((await bench.start(booted)).files, ['sent'])).toEqual(['kept']);

  expect(existsSync(statusFile)).toBe(false);
  expect(readFileSync(`${image}.build.log`, 'utf8')).toContain('npm run build');
  expect(await start()).toBe('');
});

test('a boot gives the reason why the build failed, and the next start tries again', async () => {
  const { image, start, bench } = newCheckout();
  const onAnotherProcessor = `--import=data:text/javascript,Object.defineProperty(process,'arch',{value:'arm64'})`;
  const env = { NODE_OPTIONS: onAnotherProcessor, PATH: temporaryFolder() };
  await start(env);
  await expect(bench.boot()).rejects.toThrow(/could not be built.*Docker or Podman.*guest\.build\.log/s);
  expect(await start(env)).toMatch(/last build .* failed.*in the background/s);
  await expect.poll(() => imageStatus(image)).toMatchObject({ state: 'unusable' });
});

test('a boot does not wait for a build that is stuck, or was killed', async () => {
  const { statusFile, status, startHeld, bench } = newCheckout();
  const pid = await startHeld();
  const held = status();
  writeFileSync(statusFile, JSON.stringify({ ...held, deadline: Date.now() - 1 }));
  await expect(bench.boot()).rejects.toThrow('is stuck');

  writeFileSync(statusFile, JSON.stringify(held));
  const booting = bench.boot();
  process.kill(-pid, 'SIGKILL');
  await expect(booting).rejects.toThrow(/was interrupted.*npm run build/s);
  expect(await startHeld()).not.toBe(pid);
});
