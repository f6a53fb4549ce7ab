// A stage is an async function from its arguments to `{ ok, passed, failed }`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { Lacking } from './lacking.mjs';
import { root } from './programs.mjs';

export const BUILD_TESTS = ['test/guest/*build.test.ts', 'test/package/*.test.ts'];

/** A stage that runs only if each of `needs` returns. A need that several stages share is called once. */
export function needing(needs, stage) {
  return Object.assign((args) => stage(args), { needs });
}

/** Runs Node programs, and counts no tests. All of them run, so that one pass shows every complaint. */
export function checks(...commands) {
  return async () => {
    let ok = true;
    for (const command of commands) ok = (await succeeds(startNode(command))) && ok;
    return { ok, passed: 0, failed: 0 };
  };
}

export function vitest(config, ...flags) {
  return async (args) => {
    const report = path.join(root, 'test-results', `${path.parse(config).name}.json`);
    rmSync(report, { force: true });
    const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${report}`];
    const ok = await succeeds(
      startNode([
        'node_modules/vitest/vitest.mjs',
        'run',
        '--config',
        config,
        ...reporters,
        ...flags,
        ...args,
      ]),
    );
    const counts = existsSync(report) ? JSON.parse(readFileSync(report, 'utf8')) : {};
    return { ok, passed: counts.numPassedTests ?? 0, failed: counts.numFailedTests ?? 0 };
  };
}

export function mocha(script) {
  return async (args) => {
    const child = startNode([script, ...args], 'pipe');
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
      process.stdout.write(text);
    });
    const ok = await succeeds(child);
    const count = (word) => Number(stripVTControlCharacters(output).match(`(\\d+) ${word}`)?.[1] ?? 0);
    const passed = count('passing');
    return { ok: ok && passed > 0, passed, failed: count('failing') };
  };
}

/**
 * Runs `setUp` and the stages' needs, then each group of stages even after one fails. The stages of a group run side
 * by side. A stage whose tools this computer lacks is left out, which is a failure only if `strict`. A stage with
 * `insteadOf` runs only where that one is left out. Prints the summary and sets the exit code.
 */
export async function runStages(setUp, groups, args, { strict = true } = {}) {
  const started = performance.now();
  const unmet = new Map();
  const prepare = async () => {
    await setUp();
    const needs = groups.flatMap(Object.values).flatMap((stage) => stage.needs ?? []);
    for (const need of new Set(needs)) await (async () => need())().catch((error) => unmet.set(need, error));
    return { ok: true, passed: 0, failed: 0 };
  };
  const results = await runGroup({ 'set-up': prepare });
  const all = Object.assign({}, ...groups);
  const obstaclesTo = (name) => (all[name].needs ?? []).flatMap((need) => unmet.get(need) ?? []);
  for (const group of results[0].ok ? groups : []) {
    const names = Object.keys(group).filter((name) => {
      const { insteadOf } = group[name];
      return !(insteadOf in all) || obstaclesTo(insteadOf).length > 0;
    });
    const ready = names.filter((name) => obstaclesTo(name).length === 0);
    if (ready.length > 0)
      results.push(...(await runGroup(Object.fromEntries(ready.map((name) => [name, group[name]])), args)));
    for (const name of names.filter((one) => !ready.includes(one))) {
      const obstacles = obstaclesTo(name);
      const ok = !strict && obstacles.every((error) => error instanceof Lacking);
      results.push({ name, ok, passed: 0, failed: 0, obstacles });
    }
  }
  summarise(results, secondsSince(started));
}

function summarise(results, seconds) {
  const sum = (count) => results.reduce((total, result) => total + count(result), 0);
  // A stage can fail without a failing test, as when a file does not load.
  const failures = sum(({ ok, failed }) => (ok ? failed : Math.max(failed, 1)));
  const rows = results.map(({ name, seconds, ok, obstacles }) =>
    obstacles
      ? `${name.padEnd(18)} ${ok ? 'not run' : 'FAILED: not run'}`
      : `${name.padEnd(8)} ${seconds.padStart(6)} s  ${ok ? 'ok' : 'FAILED'}`,
  );
  console.log(`\n${rows.join('\n')}\nin all   ${seconds.padStart(6)} s`);
  const leftOut = results.filter(({ obstacles }) => obstacles);
  for (const error of new Set(leftOut.flatMap(({ obstacles }) => obstacles))) {
    const names = leftOut.filter(({ obstacles }) => obstacles.includes(error)).map(({ name }) => name);
    console.log(`\nCould not run ${names.join(', ')}. ${error.message}`);
  }
  const rest = leftOut.length > 0 ? `, not run: ${leftOut.map(({ name }) => name).join(', ')}` : '';
  console.log(`\n${sum(({ passed }) => passed)} passed, ${failures} failed${rest}`);
  process.exitCode = failures > 0 ? 1 : 0;
}

function runGroup(stages, args) {
  console.log(`\n== ${Object.keys(stages).join(', ')}`);
  const started = performance.now();
  return Promise.all(
    Object.entries(stages).map(async ([name, stage]) => {
      const result = await stage(args).catch((error) => {
        console.error(error.message);
        return { ok: false, passed: 0, failed: 0 };
      });
      return { ...result, name, seconds: secondsSince(started) };
    }),
  );
}

function secondsSince(started) {
  return ((performance.now() - started) / 1000).toFixed(1);
}

function startNode(args, stdout = 'inherit') {
  return spawn(process.execPath, args, { cwd: root, stdio: ['ignore', stdout, 'inherit'] });
}

async function succeeds(child) {
  const [code] = await once(child, 'close');
  return code === 0;
}
