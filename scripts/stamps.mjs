// A stamp in dist/ records how a step's inputs and outputs looked when it was last built.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { root } from './programs.mjs';

const stampOf = (name) => path.join(root, 'dist', `.${name}.stamp`);

export function isFresh(name, { inputs, outputs }) {
  const stamp = stampOf(name);
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === fingerprint(inputs) + fingerprint(outputs);
}

/** Builds, unless the inputs and outputs are as the last build left them. */
export async function refresh(name, step, build) {
  if (isFresh(name, step)) return;
  // Taken first, so that an edit during the build makes the result stale.
  const sources = fingerprint(step.inputs);
  await build();
  writeFileSync(stampOf(name), sources + fingerprint(step.outputs));
}

/** Changes whenever one of these files, or anything in these folders, does. */
export function fingerprint(names) {
  const hash = createHash('sha256');
  const add = (name) => {
    const file = path.join(root, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const child of readdirSync(file)) add(`${name}/${child}`);
    else hash.update(`${name} ${stats?.size} ${stats?.mtimeMs}\n`);
  };
  names.forEach(add);
  return hash.digest('hex');
}
