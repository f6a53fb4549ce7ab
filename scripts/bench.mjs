// Runs the benchmarks, and prints their table. Arguments go to vitest: `-t NAME` picks some.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { main, root } from './programs.mjs';
import { installDependencies } from './set-up.mjs';
import { vitest } from './stages.mjs';
import { installSystemPackages } from './system-packages.mjs';
import { needsOn } from './test-needs.mjs';

const ROWS = path.join(root, 'test-results/bench-rows.jsonl');
const REPORT = path.join(root, 'test-results/bench.json');

await main(async (args) => {
  installDependencies();
  installSystemPackages(['python3-venv', 'ripgrep', 'rsync', 'socat', 'unison'], 'to run the benchmarks');
  for (const need of needsOn(process.platform).browser) await need();
  mkdirSync(path.dirname(ROWS), { recursive: true });
  rmSync(ROWS, { force: true });
  const { ok } = await vitest('vitest.bench.config.mjs')(args);

  const lines = existsSync(ROWS) ? readFileSync(ROWS, 'utf8').trim().split('\n') : [];
  const rows = lines.map((line) => summarize(JSON.parse(line)));
  const machine = `${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${os.type()}, Node ${process.versions.node}`;
  writeFileSync(REPORT, JSON.stringify({ machine, rows }, null, 2));
  console.log(
    `\n${machine}\n\n| Work | Sandpiper | Compared with | Ratio | Target | Met |\n|---|---|---|---|---|---|`,
  );
  for (const row of rows) console.log(`| ${cellsOf(row).join(' | ')} |`);
  console.log(`\nThe same as JSON, with every sample: ${path.relative(root, REPORT)}`);
  if (!ok) process.exitCode = 1;
});

function summarize({ work, unit, samples, peer, atMost }) {
  const ours = spreadOf(samples);
  const theirs = peer && { name: peer.name, ...spreadOf(peer.samples) };
  const ratio = theirs && ours.median / theirs.median;
  return {
    work,
    unit,
    ours,
    peer: theirs,
    ratio,
    atMost,
    met: atMost === undefined ? undefined : (ratio ?? ours.median) <= atMost,
  };
}

function spreadOf(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  return { median, min: sorted[0], max: sorted.at(-1), samples };
}

function cellsOf({ work, unit, ours, peer, ratio, atMost, met }) {
  const number = (value) =>
    (value >= 100 ? Math.round(value) : Number(value.toPrecision(2))).toLocaleString('en');
  const spread = ({ median, min, max }) =>
    `${number(median)} ${unit}${min === max ? '' : ` (${number(min)}–${number(max)})`}`;
  return [
    work,
    spread(ours),
    peer ? `${peer.name}: ${spread(peer)}` : '',
    peer ? ratio.toFixed(2) : '',
    atMost === undefined ? '' : `≤ ${atMost} ${peer ? '×' : unit}`,
    met === undefined ? '' : met ? 'yes' : '**no**',
  ];
}
