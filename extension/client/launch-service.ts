import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, statfsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';
import { isDiskFull, SandpiperError } from '../sandbox/errors';
import { renameWhenReleased } from '../sandbox/rename';
import { within } from '../sandbox/waiting';
import type { Build } from './rendezvous';

/** All that the service takes from whichever client happens to start it. The rest arrives with each client. */
const INHERITED =
  /^(PATH|PATHEXT|HOME|USER|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|COMSPEC|WINDIR|TMPDIR|TE?MP|LANG|NODE_(EXTRA_CA_CERTS|UNC_HOST_ALLOWLIST|DISABLE_UNC_ACCESS_CHECKS))$/i;

const START_MS = 60_000;

export function readBuild(installation: string): Build {
  return JSON.parse(readFileSync(path.join(installation, 'build.json'), 'utf8')) as Build;
}

/** Returns once a service listens: this one, or another that won the race. */
export async function launchService(home: string, installation: string): Promise<void> {
  const bundles = await versionedCopy(home, installation).catch((error: unknown) => {
    if (!isDiskFull(error)) throw error;
    return path.join(installation, 'service');
  });
  const logFile = path.join(home, 'service-stderr.log');
  const log = openSync(logFile, 'a', 0o600);
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const child = spawn(process.execPath, [path.join(bundles, 'main.js'), home], {
    cwd: home,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'pipe', log],
    env: { ...Object.fromEntries(inherited), ELECTRON_RUN_AS_NODE: '1' },
  });
  closeSync(log);
  try {
    const starting = new Promise<void>((resolve, reject) => {
      const fail = (cause?: Error) => {
        const advice = hasRoom(home)
          ? `See ${logFile}.`
          : `The disk that holds ${home} is full. Make some room.`;
        reject(new SandpiperError('failed', `The Sandpiper service could not start. ${advice}`, { cause }));
      };
      child.stdout?.once('data', () => resolve());
      child.once('error', fail);
      child.once('close', (code) => (code === 0 ? resolve() : fail()));
    });
    const late = `The Sandpiper service (process ${child.pid}) has not started within ${START_MS / 1000} s.`;
    await within(START_MS, starting, `${late} Try again, or run "sandpiper service stop".`);
  } finally {
    child.stdout?.destroy();
    child.unref();
  }
}

function hasRoom(folder: string): boolean {
  return statfsSync(folder).bavail > 0;
}

/** VS Code deletes an old extension's folder, while its service may run on. */
async function versionedCopy(home: string, installation: string): Promise<string> {
  const copies = path.join(home, 'bundles');
  const target = path.join(copies, readBuild(installation).id);
  if (existsSync(target)) return target;

  await mkdir(copies, { recursive: true });
  const draft = await mkdtemp(`${target}-`);
  try {
    const pty = createRequire(path.join(installation, 'build.json')).resolve('@lydell/node-pty');
    const ptyScope = path.dirname(path.dirname(pty));
    await cp(path.join(installation, 'service'), draft, { recursive: true });
    await cp(path.join(installation, 'build.json'), path.join(draft, 'build.json'));
    await cp(ptyScope, path.join(draft, 'node_modules', '@lydell'), { recursive: true, dereference: true });
    await renameWhenReleased(draft, target);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(target)) throw error;
  }
  return target;
}
