// A sandbox that is nothing but a temporary folder and real processes.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { createShellFiles } from '../../extension/files/shell/shell-files';
import type { SandboxProcess, SpawnRequest } from '../../extension/sandbox/process';
import { temporaryFolder } from './folders';

const NOBODY = 65534;

/** Stands in for an `rm -rf` on a busy machine: whatever still writes to a folder has time to fill it again. */
export const SLOW_RM = `
[ "$1" = -rf ] || exec rm "$@"
shift
for folder; do [ ! -e "$folder" ] || { find "$folder" -mindepth 1 -delete; sleep 0.3; rmdir "$folder"; }; done`;

export interface ShellSandboxOptions {
  /** `busybox` puts nothing else on the PATH. */
  tools?: 'host' | 'busybox';
  /** An existing folder. By default, a new one. */
  root?: string;
  /** Runs before each command, in its shell, as a login profile would. */
  profile?: string;
  /** Scripts that stand in for tools, by name. They find the real ones on `$REAL_PATH`. */
  standIns?: Record<string, string>;
  /** Subject to permissions, even if the tests run as root. */
  unprivileged?: boolean;
}

/** Call it inside a test: everything is ended and removed with that. */
export function shellSandbox({
  tools = 'host',
  profile = ':',
  standIns = {},
  ...options
}: ShellSandboxOptions = {}) {
  const home = temporaryFolder();
  const [bin, standInBin, tmp] = ['bin', 'stand-ins', 'tmp'].map((name) => path.join(home, name));
  const root = options.root ?? path.join(home, "the work's space");
  for (const folder of [bin, standInBin, tmp, root]) mkdirSync(folder, { recursive: true });
  if (tools === 'busybox') execFileSync('busybox', ['--install', '-s', bin]);
  for (const [name, script] of Object.entries(standIns)) {
    writeFileSync(path.join(standInBin, name), `#!/bin/sh\nPATH=$REAL_PATH\n${script}\n`, { mode: 0o755 });
  }
  const user = options.unprivileged && process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  chmodSync(home, 0o755);
  if (user) for (const folder of [root, tmp]) chownSync(folder, NOBODY, NOBODY);
  const realPath = tools === 'busybox' ? bin : process.env.PATH;
  const env = { PATH: `${standInBin}:${realPath}`, REAL_PATH: realPath, HOME: home, TMPDIR: tmp };

  const link = new AbortController();
  const running = new Set<SandboxProcess>();
  const requests: SpawnRequest[] = [];

  async function start(request: SpawnRequest): Promise<SandboxProcess> {
    link.signal.throwIfAborted();
    request.signal?.throwIfAborted();
    requests.push(request);
    const child = spawn('sh', ['-c', `${profile}\nexec "$@"`, 'sh', ...request.argv], {
      cwd: request.cwd ? path.join(root, request.cwd) : existsSync(root) ? root : home,
      env: { ...env, ...request.env },
      detached: true,
      ...user,
    });
    child.stdin.on('error', () => {});
    const stdin = new PassThrough();
    stdin.pipe(child.stdin).on('close', () => stdin.resume());
    const [stdout, stderr] = [child.stdout, child.stderr].map((stream) => stream.pipe(new PassThrough()));
    const started: SandboxProcess = {
      id: String(child.pid),
      pid: child.pid,
      stdin,
      stdout,
      stderr,
      ended: new Promise((resolve) =>
        child.on('exit', (code, name) =>
          resolve(name ? { kind: 'signal', number: constants.signals[name] } : { kind: 'exit', code }),
        ),
      ),
      resize: async () => {},
      async signal(name) {
        try {
          if (running.has(started)) process.kill(-child.pid, name);
        } catch (error) {
          if (error.code !== 'ESRCH') throw error;
        }
      },
      dispose() {
        for (const stream of child.stdio) stream.destroy();
        for (const stream of [stdout, stderr]) stream.end();
      },
    };
    running.add(started);
    child.on('close', () => running.delete(started));
    await once(child, 'spawn');
    return started;
  }

  async function close() {
    link.abort(new Error('The link was closed.'));
    await Promise.all([...running].map((each) => each.signal('SIGKILL').then(() => each.ended)));
  }
  onTestFinished(close);

  return {
    root,
    shell: ['sh'],
    posix: true,
    closed: link.signal,
    spawn: start,
    close,
    /** Its `TMPDIR`. */
    tmp,
    requests,
    running,
    run: async (script: string) =>
      (
        await promisify(execFile)('sh', ['-c', script], {
          cwd: root,
          env: { ...env, PATH: realPath },
          ...user,
        })
      ).stdout,
  };
}

/** The base64 transport over a `shellSandbox`. */
export function shellWorkspace(options: ShellSandboxOptions = {}) {
  const sandbox = shellSandbox(options);
  const files = createShellFiles(sandbox);
  onTestFinished(() => files.close());
  return { sandbox, files, root: sandbox.root, run: sandbox.run };
}
