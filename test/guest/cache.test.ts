import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { cached } from '../../scripts/cache.mjs';
import { readFiles, temporaryFolder } from '../support/folders';

const MODULE = new URL('../../scripts/cache.mjs', import.meta.url).href;

let cache;
beforeEach(() => {
  cache = temporaryFolder();
  vi.stubEnv('SANDPIPER_CACHE', cache);
});
afterEach(() => vi.unstubAllEnvs());

const writing = (text) => vi.fn((folder) => writeFileSync(path.join(folder, 'result'), text));

/** Another process, in the middle of building the step, which it finishes when its input ends. */
async function buildElsewhere() {
  const script = `
    import { writeFileSync } from 'node:fs';
    import { text } from 'node:stream/consumers';
    import { cached } from ${JSON.stringify(MODULE)};
    await cached('step', 1, async (folder) => {
      writeFileSync(folder + '/result', 'theirs');
      console.log('building');
      await text(process.stdin);
    });`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script]);
  onTestFinished(() => void child.kill());
  await once(child.stdout, 'data');
  return child;
}

test('builds once for each name and inputs', async () => {
  const build = writing('made');
  const first = await cached('step', { a: 1 }, build);
  expect(await cached('step', { a: 1 }, build)).toBe(first);
  expect(build).toHaveBeenCalledTimes(1);
  expect(readFiles(first)).toEqual({ result: 'made' });

  const others = [await cached('step', { a: 2 }, build), await cached('other', { a: 1 }, build)];
  expect(new Set([first, ...others]).size).toBe(3);
});

test('keeps the result, and not the scratch folder', async () => {
  const entry = await cached('step', 1, (_folder, scratch) =>
    writeFileSync(path.join(scratch, 'litter'), ''),
  );
  expect(readdirSync(cache, { recursive: true })).toEqual([path.basename(entry)]);
});

test('a failed build leaves nothing, and is tried again', async () => {
  const failing = (folder) => {
    writing('half')(folder);
    throw new Error('no luck');
  };
  await expect(cached('step', 1, failing)).rejects.toThrow('no luck');
  expect(readdirSync(cache)).toEqual([]);
  expect(readFiles(await cached('step', 1, writing('whole')))).toEqual({ result: 'whole' });
});

test("waits for another process's build, saying so, and takes its result", async () => {
  const progress = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => progress.mockRestore());
  const other = await buildElsewhere();
  const build = writing('ours');
  const entry = cached('step', 1, build);
  await expect.poll(() => progress.mock.calls.flat()).toEqual(['Waiting for another build of step…']);
  other.stdin.end();
  expect(readFiles(await entry)).toEqual({ result: 'theirs' });
  expect(build).not.toHaveBeenCalled();
});

test('starts afresh after a build was killed, and clears what it left', async () => {
  const other = await buildElsewhere();
  other.kill('SIGKILL');
  await once(other, 'exit');
  const entry = await cached('step', 1, writing('ours'));
  expect(readFiles(entry)).toEqual({ result: 'ours' });
  expect(readdirSync(cache)).toEqual([path.basename(entry)]);
});

test('takes over from a build that shows no sign of life, which does no harm if it wakes', async () => {
  const other = await buildElsewhere();
  other.kill('SIGSTOP');
  const lock = readdirSync(cache).find((name) => name.endsWith('.lock'));
  utimesSync(path.join(cache, lock), 0, 0);
  const entry = await cached('step', 1, writing('ours')).finally(() => other.kill('SIGCONT'));

  other.stdin.end();
  expect(await once(other, 'exit')).toEqual([0, null]);
  expect(readFiles(entry)).toEqual({ result: 'ours' });
  expect(readdirSync(cache)).toEqual([path.basename(entry)]);
});
