import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { DIST } from '../../support/cli';
import { temporaryFolder } from '../../support/folders';

function install(files = {}) {
  const dist = temporaryFolder({ 'cli-main.js': 'console.log("one")', ...files });
  cpSync(path.join(DIST, 'cli.js'), path.join(dist, 'cli.js'));
  return {
    dist,
    run: () => execFileSync(process.execPath, [path.join(dist, 'cli.js')], { encoding: 'utf8' }),
  };
}

test('the code cache is written once, and again when it is damaged', () => {
  const { dist, run } = install();
  run();
  const cache = path.join(dist, 'code-cache', readdirSync(path.join(dist, 'code-cache'))[0]);
  const { ino } = statSync(cache);
  expect([run(), statSync(cache).ino]).toEqual(['one\n', ino]);

  writeFileSync(cache, readFileSync(cache).subarray(0, 100));
  expect(run()).toBe('one\n');
  expect(statSync(cache).size).toBeGreaterThan(100);
});

test("a new bundle of the same length does not run the old one's code", () => {
  const { dist, run } = install();
  utimesSync(path.join(dist, 'cli-main.js'), 1000, 1000);
  run();
  writeFileSync(path.join(dist, 'cli-main.js'), 'console.log("two")');
  expect(run()).toBe('two\n');
});

test('it starts where no cache can be written', () => {
  expect(install({ 'code-cache': 'in the way' }).run()).toBe('one\n');
});
