// The ESLint rule against import cycles. Imports of types count too: they tie two files together just as much.
import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { onEachImport } from './lint-layers.mjs';

const parsed = new Map();

function resolve(file, source) {
  if (!source.startsWith('.')) return undefined;
  const base = path.resolve(path.dirname(file), source);
  return [`${base}.ts`, path.join(base, 'index.ts')].find((candidate) => existsSync(candidate));
}

/** An editor keeps the linter running, so a file is read again once it has changed. */
function importsOf(file) {
  const { mtimeMs } = statSync(file);
  if (parsed.get(file)?.mtimeMs !== mtimeMs) {
    const { importedFiles } = ts.preProcessFile(readFileSync(file, 'utf8'));
    parsed.set(file, {
      mtimeMs,
      files: importedFiles.flatMap(({ fileName }) => resolve(file, fileName) ?? []),
    });
  }
  return parsed.get(file).files;
}

/** The shortest chain of imports from one file to another, if there is any. */
function chain(from, to, known) {
  const chains = new Map([[from, [from]]]);
  for (const [file, soFar] of chains) {
    if (file === to) return soFar;
    if (!known.has(file)) known.set(file, importsOf(file));
    for (const next of known.get(file)) if (!chains.has(next)) chains.set(next, [...soFar, next]);
  }
  return undefined;
}

export const cycles = {
  create(context) {
    const { filename } = context;
    const known = new Map();
    return onEachImport(context, (source) => {
      const target = resolve(filename, source);
      const files = target && chain(target, filename, known);
      const names = files && [filename, ...files].map((file) => path.relative(path.dirname(filename), file));
      return names && `Import cycle: ${names.join(' → ')}.`;
    });
  },
};
