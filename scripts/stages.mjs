// A stage is an async function from its arguments to `{ ok, passed, failed }`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { root } from './programs.mjs';

/** Runs Node programs, and counts no tests. All of them run, so that one pass shows every complaint. */
export function checks(...commands) {
  return async () => {
    let ok = true;
    for (const command of commands) ok = (await succeeds(startNode(command))) && ok;
    return { ok, passed: 0, failed: 0 };
  };
}

export function vitest(config) {
  return async (args) => {
    const report = path.join(root, 'test-results', `${path.parse(config).name}.json`);
    rmSync(report, { force: true });
    const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${report}`];
    const ok = await succeeds(
      startNode(['node_modules/vitest/vitest.mjs', 'run', '--config', config, ...reporters, ...args]),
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
 * Runs `setUp`, then each group of stages even after one fails. The stages of a group run side by side.
 * Prints the summary and sets the exit code.
 */
export async function runStages(setUp, groups, args) {
  const started = performance.now();
  const prepare = () => setUp().then(() => ({ ok: true, passed: 0, failed: 0 }));
  const results = await runGroup({ 'set-up': prepare });
  for (const group of results[0].ok ? groups : []) results.push(...(await runGroup(group, args)));

  const sum = (count) => results.reduce((total, result) => total + count(result), 0);
  // A stage can fail without a failing test, as when a file does not load.
  const failures = sum(({ ok, failed }) => (ok ? failed : Math.max(failed, 1)));
  const rows = results.map(
    ({ name, seconds, ok }) => `${name.padEnd(8)} ${seconds.padStart(6)} s  ${ok ? 'ok' : 'FAILED'}`,
  );
  console.log(`\n${rows.join('\n')}\nin all   ${secondsSince(started).padStart(6)} s`);
  console.log(`\n${sum(({ passed }) => passed)} passed, ${failures} failed`);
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
