import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TEMPORARY_PREFIX } from '../../extension/sandbox/paths';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { LOCAL_AND_V86, scaled } from '../support/thorough';

const KILLS = Number(process.env.SANDPIPER_KILLS ?? scaled(3, 6));
const FILES = scaled(90, 300);
const LINES = 500;
const name = 'box';

/** A file is one line over and over, so a torn one is plain to see. */
const contentOf = (file: string, version: number) => `${file} ${version}\n`.repeat(LINES);
const isWhole = (file: string, text: string) => text === contentOf(file, Number(/ (\d+)\n/.exec(text)?.[1]));
const lasting = (files) => Object.entries<string>(files).filter(([file]) => !file.includes(TEMPORARY_PREFIX));

test.each(LOCAL_AND_V86)(
  'killing the service in the middle of syncs with %s tears, deletes and reverts nothing',
  { timeout: 120_000 + KILLS * 60_000 },
  async (provider) => {
    const ours = Array.from({ length: FILES }, (_, n) => `ours/${n % 10}/${n}`);
    const theirs = Array.from({ length: FILES / 3 }, (_, n) => `theirs/${n}`);
    const versions = new Map(ours.map((file) => [file, 0]));
    const folder = temporaryFolder(
      Object.fromEntries([...ours, ...theirs].map((file) => [file, contentOf(file, 0)])),
    );
    const draft = path.join(temporaryFolder(), 'draft');
    const edit = (file: string) => {
      expect(readFileSync(path.join(folder, file), 'utf8')).toBe(contentOf(file, versions.get(file)));
      versions.set(file, versions.get(file) + 1);
      writeFileSync(draft, contentOf(file, versions.get(file)));
      renameSync(draft, path.join(folder, file));
    };
    const expectLocalIsRight = () => {
      const files = new Map(lasting(readFiles(folder)));
      expect([...files.keys()].sort()).toEqual([...ours, ...theirs].sort());
      expect(theirs.filter((file) => !isWhole(file, files.get(file)))).toEqual([]);
      expect(ours.filter((file) => files.get(file) !== contentOf(file, versions.get(file)))).toEqual([]);
    };

    const sandpiper = Sandpiper.forTest().warmed();
    let client = await sandpiper.connect();
    await client.call.boot({ name, provider, sync: { folder, watch: false } });
    const run = async (...argv) => {
      const output = [];
      const { code } = await client.exec({ name, argv }, { onOutput: (data) => void output.push(data) })
        .result;
      expect(code, Buffer.concat(output).toString()).toBe(0);
    };
    const changeBothSides = async (version: number) => {
      const script = `for f in theirs/*; do printf -v s "%${LINES}s"; printf %s "\${s// /$f ${version}\n}" > "$f"; done; sync`;
      await run('bash', '-c', script);
      ours.forEach(edit);
    };

    // The moments are fractions of how long such a pass takes here.
    await changeBothSides(1);
    const started = performance.now();
    await client.call.sync(name);
    const passMs = performance.now() - started;

    let interrupted = 0;
    let round = 0;
    const moments = fc.sample(fc.noBias(fc.nat(1000)), { seed: 7, numRuns: KILLS });
    // The measured pass may have been a slow one. If every kill came too late, further ones come ever earlier.
    for (; round < KILLS || interrupted === 0; round++) {
      const moment = moments[round] ?? 250 / 2 ** (round - KILLS);
      await changeBothSides(round + 2);
      const passing = client.call.sync(name).catch(() => interrupted++);
      const killAt = performance.now() + (passMs * moment) / 1000;
      for (let n = 0; performance.now() < killAt; n++) {
        edit(ours[(round * 31 + n * 7) % FILES]);
        await delay(5);
      }
      await sandpiper.killService();
      await passing;
      expectLocalIsRight();

      client = await sandpiper.connect();
      const copy = path.join(temporaryFolder(), 'copy');
      await client.call.exportFiles(name, copy);
      const inside = lasting(readFiles(copy));
      expect(inside).toHaveLength(ours.length + theirs.length);
      expect(inside.filter(([file, text]) => !isWhole(file, text)).map(([file]) => file)).toEqual([]);

      const { pending } = await client.call.sync(name);
      expectLocalIsRight();
      expect(
        pending.filter((change) => change.path.startsWith('ours/') || change.kind === 'conflict'),
      ).toEqual([]);
      if (pending.length > 0) await client.call.decide(name, 'sandbox', [{ path: 'theirs' }]);
    }

    expect(await client.call.sync(name)).toMatchObject({ pending: [], failed: [] });
    const copy = path.join(temporaryFolder(), 'copy');
    await client.call.exportFiles(name, copy);
    expect(readFiles(copy)).toEqual(readFiles(folder));
    expect(Object.keys(readFiles(folder))).toHaveLength(ours.length + theirs.length);
    console.log(
      `${provider}: ${interrupted} of ${round} kills came during a pass of about ${Math.round(passMs)} ms`,
    );
  },
);

test("npm's own package hashes the same in the VM, and its files and edits outlive a kill", async () => {
  const npm = ['../lib/node_modules/npm', 'node_modules/npm']
    .map((relative) => path.resolve(path.dirname(realpathSync(process.execPath)), relative))
    .find((candidate) => existsSync(candidate));
  const folder = temporaryFolder();
  cpSync(npm, folder, { recursive: true, dereference: true });
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)));
  expect(files.length).toBeGreaterThan(1000);
  const md5 = (file) =>
    createHash('md5')
      .update(readFileSync(path.join(folder, file)))
      .digest('hex');
  const expected = files.map((file) => `${md5(file)}  ./${file}`).sort();

  const sandpiper = Sandpiper.forTest().warmed();
  await sandpiper.ok(['boot', '--name', name, '--sync', folder, '--include', '*']);
  const hashes = await sandpiper.sh(name, 'find . -type f -exec md5sum {} +');
  expect(hashes.trim().split('\n').sort()).toEqual(expected);

  await sandpiper.sh(name, 'echo edited >> index.js; rm lib/npm.js; echo kept > ~/note; sync');
  expect(readFileSync(path.join(folder, 'index.js'), 'utf8')).toMatch(/edited\n$/);
  expect(existsSync(path.join(folder, 'lib/npm.js'))).toBe(false);

  await sandpiper.killService();
  writeFiles(folder, { meanwhile: 'local\n' });
  expect(await sandpiper.json(['ls'])).toMatchObject([{ name, state: 'stopped' }]);
  expect(await sandpiper.sh(name, 'tail -n 1 index.js; cat ~/note meanwhile')).toBe('edited\nkept\nlocal\n');
  expect(await sandpiper.json(['changes', name])).toEqual([]);
});
