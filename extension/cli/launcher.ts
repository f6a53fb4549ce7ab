// Starts the command line from V8's code cache, since compiling its bundle anew takes a quarter of a short command.
// The cache lies beside the bundle, so it is trusted no further than that is. Node has its own only from 22 on.
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';

const bundle = path.join(__dirname, 'cli-main.js');
// V8 tells sources apart by their length alone.
const cache = path.join(__dirname, 'code-cache', `${process.versions.v8}-${statSync(bundle).mtimeMs}`);

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cache);
  } catch {
    return undefined;
  }
}

/** At the exit, when it also holds the functions that have run. */
function writeCache(script: Script): void {
  const draft = `${cache}.${process.pid}`;
  try {
    mkdirSync(path.dirname(cache), { recursive: true });
    try {
      writeFileSync(draft, script.createCachedData(), { flush: true });
      renameSync(draft, cache);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // An installation that cannot be written starts without one.
  }
}

const cachedData = readCache();
const source = `(function (require, __dirname, __filename) {${readFileSync(bundle, 'utf8')}\n})`;
const script = new Script(source, { filename: bundle, cachedData });
if (!cachedData || script.cachedDataRejected) process.once('exit', () => writeCache(script));
(script.runInThisContext() as (...args: unknown[]) => void)(require, __dirname, bundle);
