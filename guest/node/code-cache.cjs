// Spares npm finding and compiling its hundreds of modules. It lives in npm's folder, so an upgrade removes it.
const { openSync, readSync } = require('node:fs');
const Module = require('node:module');
const { dirname } = require('node:path');
const { Script } = require('node:vm');

const index = require('./code-cache.json');
const cache = openSync(`${__dirname}/code-cache.bin`);
const entryOf = (file) =>
  file?.startsWith(`${__dirname}/`) ? index[file.slice(__dirname.length + 1)] : undefined;

const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (request, parent, isMain, options) {
  const requires = entryOf(parent?.filename)?.requires;
  return requires && !options && Object.hasOwn(requires, request)
    ? `${__dirname}/${requires[request]}`
    : resolveFilename.call(this, request, parent, isMain, options);
};

const loadScript = Module._extensions['.js'];
Module._extensions['.js'] = (module, filename) => {
  const offsets = entryOf(filename)?.offsets;
  if (!offsets) return loadScript(module, filename);
  const [start, middle, end] = offsets;
  const bytes = Buffer.allocUnsafe(end - start);
  readSync(cache, bytes, 0, bytes.length, start);
  // Another version of Node ignores the compiled code, and compiles the source.
  const script = new Script(bytes.toString('utf8', 0, middle - start), {
    filename,
    cachedData: bytes.subarray(middle - start),
  });
  const ownRequire = Object.assign((request) => module.require(request), {
    resolve: (request, options) => Module._resolveFilename(request, module, false, options),
    main: require.main,
    cache: require.cache,
  });
  script
    .runInThisContext()
    .call(module.exports, module.exports, ownRequire, module, filename, dirname(filename));
};
