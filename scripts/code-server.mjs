// code-server is VS Code's own workbench and extension host, served to a browser.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, writeFileSync, existsSync } from 'node:fs';
import path from 'node:path';
import { cached } from './cache.mjs';
import { findProgram, runNpm, runStep } from './programs.mjs';

const CODE_SERVER = '4.139.1';
/** code-server runs on one major version of Node only, which need not be the user's. */
const NODE = { major: 24, fromNpm: '24.21.0' };
const STOP_GRACE_MS = 5_000;
const NO_OUTPUT_PANEL =
  "Without a working C++ compiler, make and Python, code-server's Output panel stays empty.";

/**
 * Kills the process group once descriptor 3 closes. That happens when the server ends, and when we do,
 * however abruptly, so no extension host is ever left behind.
 */
const SUPERVISOR = '(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Installs it on first use. Returns the command that runs it. */
export async function installCodeServer() {
  if (process.platform === 'win32') {
    throw new Error(
      'code-server does not run on Windows. Install VS Code and put "code" on the PATH, or use WSL.',
    );
  }
  const platform = [process.platform, process.arch];
  const node = await installNode(platform);
  const hasCompiler = ['c++', 'make', 'python3'].every((name) => findProgram(name));
  const home = await cached('code-server', [CODE_SERVER, platform, hasCompiler], (folder) => {
    console.error(`Installing code-server ${CODE_SERVER} (once, about 700 MB)…`);
    // Its install script compiles many optional modules, and fails if one does.
    installPackage(folder, `code-server@${CODE_SERVER}`);
    for (const part of ['lib/vscode', 'lib/vscode/extensions']) {
      const cwd = path.join(folder, 'node_modules/code-server', part);
      runNpm(['install', '--ignore-scripts', '--omit=dev', '--prefix', cwd], { cwd });
    }
    if (hasCompiler) compileLogger(folder, node);
    else console.error(NO_OUTPUT_PANEL);
  });
  return [node, path.join(home, 'node_modules/code-server/out/node/entry.js')];
}

/** Every output channel writes through this module, the only one needed that has no prebuilt binary. */
function compileLogger(folder, node) {
  console.error("Compiling code-server's logger…");
  // The Node that we install brings its headers, so none are downloaded.
  const prefix = path.resolve(node, '../..');
  const headers = existsSync(path.join(prefix, 'include/node')) && { npm_config_nodedir: prefix };
  try {
    runNpm(['rebuild', '@vscode/spdlog'], {
      cwd: path.join(folder, 'node_modules/code-server/lib/vscode'),
      env: { ...process.env, ...headers, JOBS: 'max' },
    });
  } catch (error) {
    console.error(`${error.message}\n${NO_OUTPUT_PANEL}`);
  }
}

/** The path of the Node that code-server needs. */
export async function installNode(platform = [process.platform, process.arch]) {
  if (Number.parseInt(process.versions.node) === NODE.major) return process.execPath;
  const home = await cached('node', [NODE, platform], (folder, scratch) => {
    console.error(`Installing Node ${NODE.major} for code-server (once)…`);
    const prefix = path.join(folder, 'node');
    const micromamba = findProgram('micromamba');
    if (micromamba) {
      runStep(micromamba, ['create', '-qy', '-p', prefix, '-c', 'conda-forge', `nodejs=${NODE.major}`]);
    } else {
      const name = `node-${platform.join('-')}`.replace('darwin-arm64', 'bin-darwin-arm64');
      installPackage(scratch, `${name}@${NODE.fromNpm}`);
      renameSync(path.join(scratch, 'node_modules', name), prefix);
    }
  });
  return path.join(home, 'node/bin/node');
}

function installPackage(folder, specifier) {
  writeFileSync(path.join(folder, 'package.json'), '{}');
  runNpm(['install', '--ignore-scripts', '--prefix', folder, specifier], { cwd: folder });
}

function profileArguments(profile) {
  return [
    ['--config', path.join(profile, 'config.yaml')],
    ['--user-data-dir', profile],
    ['--extensions-dir', path.join(profile, 'extensions')],
  ].flat();
}

/** Gives a new profile its user settings. Chat is off, so that its agent does not start and call out. */
function createSettings(profile, settings) {
  const file = path.join(profile, 'User/settings.json');
  if (existsSync(file)) return;
  const quiet = {
    'chat.disableAIFeatures': true,
    'telemetry.telemetryLevel': 'off',
    'workbench.enableExperiments': false,
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'workbench.startupEditor': 'none',
  };
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify({ ...quiet, ...settings }, null, 2));
}

/** Makes the extension in `folder` an installed one, as "Install Extension from Location" does. */
export function registerExtension(profile, folder) {
  const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));
  const { publisher, name, version } = readJson(path.join(folder, 'package.json'));
  const id = `${publisher}.${name}`;
  const list = path.join(profile, 'extensions/extensions.json');
  const others = existsSync(list) ? readJson(list).filter(({ identifier }) => identifier.id !== id) : [];
  const location = { $mid: 1, scheme: 'file', path: path.resolve(folder) };
  mkdirSync(path.dirname(list), { recursive: true });
  writeFileSync(list, JSON.stringify([...others, { identifier: { id }, version, location }]));
}

export async function installVsix(profile, vsix) {
  const [node, entry] = await installCodeServer();
  runStep(node, [entry, ...profileArguments(profile), '--install-extension', vsix], { env: environment() });
}

function environment(additions) {
  // Inside another VS Code's terminal, these would send our commands to that editor. PORT would move ours.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(VSCODE_|CODE_SERVER_|(HASHED_)?PASSWORD$|PORT$)/.test(name),
  );
  return { ...Object.fromEntries(inherited), EXTENSIONS_GALLERY: '{}', ...additions };
}

/**
 * Starts it on a free loopback port, with its settings and extensions in the folder `profile`.
 * Without a password, any local user could run commands through it: that is for tests only.
 *
 * @param {{ profile: string, password?: string, settings?: object, args?: string[], env?: object }} options
 */
export async function startCodeServer({ profile, password, settings, args = [], env }) {
  createSettings(profile, settings);
  const command = [
    ...(await installCodeServer()),
    ...profileArguments(profile),
    ...['--bind-addr', '127.0.0.1:0', '--auth', password ? 'password' : 'none'],
    ...['--disable-telemetry', '--disable-update-check', '--ignore-last-opened'],
    ...args,
  ];
  const child = spawn('sh', ['-c', SUPERVISOR, 'sh', ...command], {
    cwd: path.dirname(profile),
    env: environment({ ...env, PASSWORD: password }),
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    detached: true,
  });
  const lifeline = child.stdio[3].resume();
  const ended = Promise.all([once(child, 'exit').then(() => lifeline.end()), once(lifeline, 'close')]);

  let log = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        log += text;
        const listening = /HTTP server listening on (\S+)\s/.exec(log);
        if (listening) resolve(listening[1]);
      });
    }
    ended.then(() => reject(new Error(`code-server did not start:\n${log}`)), reject);
  });

  async function stop() {
    child.kill();
    const timer = setTimeout(() => lifeline.end(), STOP_GRACE_MS);
    await ended;
    clearTimeout(timer);
  }
  return { url, ended, stop, log: () => log };
}
