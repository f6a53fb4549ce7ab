// Run by the guest's Node, with npm's folder here and in the guest. Writes what code-cache.cjs reads.
const { readdirSync, readFileSync, realpathSync, writeFileSync } = require('node:fs');
const { createRequire, isBuiltin, wrap } = require('node:module');
const path = require('node:path');
const { setFlagsFromString } = require('node:v8');
const { Script } = require('node:vm');

// Node resolves links in the paths of modules.
const folder = realpathSync(process.argv[2]);
const guestFolder = process.argv[3];

/** Each file's place in the cache, and the files that it requires. */
const index = {};
const parts = [];
let size = 0;

function append(bytes) {
  parts.push(bytes);
  return (size += bytes.length);
}

function compile(source, filename) {
  // V8 would leave each function until its first call. It accepts a cache only from the flags that it runs with.
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

function add(name) {
  if (name in index || !/\.c?js$/.test(name)) return;
  const file = path.join(folder, name);
  const text = readFileSync(file, 'utf8').replace(/^#!.*/, '');
  const entry = (index[name] = { requires: {} });
  // ES modules are left to Node, and so is whatever imports one: cached code has no way to their loader.
  if (!/\bimport\(|^(import|export) /m.test(text)) {
    const source = wrap(text);
    entry.offsets = [size, append(Buffer.from(source)), append(compile(source, `${guestFolder}/${name}`))];
  }
  const { resolve } = createRequire(file);
  for (const [, , request] of text.matchAll(/\brequire\((['"])([^'"]+)\1\)/g)) {
    const found = !isBuiltin(request) && resolveIfThere(resolve, request);
    if (found && found.startsWith(folder)) add((entry.requires[request] = path.relative(folder, found)));
  }
}

/** Some are optional, and some are examples in comments. */
function resolveIfThere(resolve, request) {
  try {
    return resolve(request);
  } catch {
    return undefined;
  }
}

const ownFiles = readdirSync(path.join(folder, 'lib'), { recursive: true });
for (const name of ownFiles) add(`lib/${name}`);
writeFileSync(path.join(folder, 'code-cache.bin'), Buffer.concat(parts));
writeFileSync(path.join(folder, 'code-cache.json'), JSON.stringify(index));
