// What runs in the sandbox, under any Node from 14 on. It needs no more of a provider than a command's stdio.

/** Loaded into each Node process of the program. It opens the inspector, leaves its address for the relay, and waits. */
const PRELOAD = String.raw`
const fs = require('fs');
const inspector = require('inspector');
const path = require('path');

// V8 waits for the debugger to read the source map of a script or an ES module, but not that of a CommonJS module.
// So an empty script with the same name and map goes first, and the breakpoints that it gets hold for the module.
const { prototype } = require('module');
const compile = prototype._compile;
prototype._compile = function (text, filename, ...rest) {
  const at = /\.c?js$/.test(filename) && !/[\\/]node_modules[\\/]/.test(filename) ? text.lastIndexOf('\n//# sourceMappingURL=') : -1;
  if (at >= 0) require('vm').runInThisContext(/.*/.exec(text.slice(at + 1))[0], { filename });
  return compile.call(this, text, filename, ...rest);
};

if (require('worker_threads').isMainThread) {
  if (!inspector.url()) inspector.open(0, '127.0.0.1');
  const note = path.join(__dirname, String(process.pid));
  const title = path.basename(process.argv[1] || 'node') + ' [' + process.pid + ']';
  fs.writeFileSync(note, JSON.stringify({ url: inspector.url(), title }));
  fs.renameSync(note, note + '.json');
  inspector.waitForDebugger();

  const { SANDPIPER_STOP_ON_ENTRY: entry, SANDPIPER_CHILD_OPTIONS: options } = process.env;
  if (options !== undefined) process.env.NODE_OPTIONS = options;
  delete process.env.SANDPIPER_STOP_ON_ENTRY;
  if (entry) {
    const session = new inspector.Session();
    session.connect();
    session.post('Debugger.enable');
    const url = require('url').pathToFileURL(require.resolve(entry)).href;
    session.post('Debugger.setBreakpointByUrl', { url, lineNumber: 0 });
  }
}`;

/** Connects to each inspector that the preload announces, and carries its bytes. It also reads files. */
export const RELAY = String.raw`
const fs = require('fs');
const path = require('path');

const folder = fs.realpathSync(fs.mkdtempSync(path.join(require('os').tmpdir(), 'sandpiper-debug-')));
const preload = path.join(folder, 'sandpiper-preload.cjs');
fs.writeFileSync(preload, ${JSON.stringify(PRELOAD)});
process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
process.on('SIGTERM', () => process.exit());

const sockets = new Map();
let count = 0;

function send(message) {
  const body = JSON.stringify(message);
  return process.stdout.write('Content-Length: ' + Buffer.byteLength(body) + '\r\n\r\n' + body);
}
process.stdout.on('drain', () => sockets.forEach((socket) => socket.resume()));

fs.watch(folder, () => {
  for (const name of fs.readdirSync(folder).filter((name) => name.endsWith('.json'))) {
    const { url, title } = JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'));
    fs.unlinkSync(path.join(folder, name));
    const id = ++count;
    const { hostname, port, pathname } = new URL(url);
    const socket = require('net').connect(port, hostname.replace(/[[\]]/g, '')).setNoDelay();
    sockets.set(id, socket);
    send({ kind: 'opened', id, title, key: pathname.slice(1) });
    socket.on('data', (data) => send({ kind: 'data', id, data: data.toString('base64') }) || socket.pause());
    socket.on('error', () => {});
    socket.on('close', () => sockets.delete(id) && send({ kind: 'closed', id }));
  }
});

function read(file, limit) {
  try {
    const stat = fs.statSync(file);
    if (stat.isFile() && stat.size <= limit) return fs.readFileSync(file, 'utf8');
  } catch {}
}

function receive({ kind, id, data, file, limit }) {
  if (kind === 'read') send({ kind: 'file', id, text: read(file, limit) });
  else if (sockets.has(id) && kind === 'data') sockets.get(id).write(data, 'base64');
  else if (sockets.has(id)) sockets.get(id).end();
}

let input = Buffer.alloc(0);
process.stdin.on('end', () => process.exit());
process.stdin.on('data', (chunk) => {
  input = Buffer.concat([input, chunk]);
  for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(input.toString('latin1', 0, 40))); ) {
    const end = header[0].length + Number(header[1]);
    if (input.length < end) break;
    receive(JSON.parse(input.toString('utf8', header[0].length, end)));
    input = input.subarray(end);
  }
});

send({ kind: 'ready', preload, options: process.env.NODE_OPTIONS || '' });`;
