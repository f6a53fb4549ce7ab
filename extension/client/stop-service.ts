import { execFile } from 'node:child_process';
import { readFile, realpath } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { hasCode, SandpiperError } from '../sandbox/errors';
import { openClient, type ConnectOptions } from './connect';
import { sandpiperHome } from './home';
import { readClaim, type Claim } from './rendezvous';

/** How long a silence is borne before the first signal, and then before the kill. */
const PATIENCE_MS = { first: 5000, last: 10_000 };
const EXIT_POLLS = 50;

/** Stops the service in good order if it can, and by force if it does not answer. */
export async function stopService(options: ConnectOptions): Promise<'absent' | 'stopped' | 'killed'> {
  const home = options.home ?? sandpiperHome();
  const claim = readClaim(home);
  if (!claim) return 'absent';
  const outcome = await askToStop(claim, options, PATIENCE_MS.first);
  if (outcome !== 'silent') return outcome;

  void options.handlers?.warn?.(`The service (process ${claim.pid}) does not answer. Ending it.`);
  // One that was only suspended can still save its sandboxes. Windows has no signal but the kill.
  if (process.platform !== 'win32') {
    await signal(claim, home, 'SIGTERM', 'SIGCONT');
    if ((await askToStop(claim, options, PATIENCE_MS.last)) !== 'silent') return 'stopped';
  }
  await signal(claim, home, 'SIGKILL');
  for (let poll = 0; poll < EXIT_POLLS; poll++) {
    if (!(await isService(claim, home))) return 'killed';
    await delay(100);
  }
  throw new SandpiperError(
    'failed',
    `Process ${claim.pid} was killed and has not ended. It may wait for a disk.`,
  );
}

async function askToStop(claim: Claim, options: ConnectOptions, patienceMs: number) {
  let silent = false;
  const client = await openClient(claim, options, (milliseconds) => (silent = milliseconds >= patienceMs));
  await client?.call.stop().catch((error: unknown) => {
    if (!hasCode(error, 'unavailable')) throw error;
  });
  await client?.closed;
  return silent ? 'silent' : client ? 'stopped' : 'absent';
}

async function signal(claim: Claim, home: string, ...names: NodeJS.Signals[]): Promise<void> {
  if (await isService(claim, home)) return names.forEach((name) => process.kill(claim.pid, name));
  throw new SandpiperError(
    'refused',
    `Process ${claim.pid} is not the Sandpiper service of ${home}, so it was left alone. ` +
      `The service may run in another container: end the program that listens on ${claim.address}.`,
  );
}

/** A pid is used again, and means another process in another container. Only the command line tells. */
async function isService({ pid, address }: Claim, home: string): Promise<boolean> {
  if (!Number.isInteger(pid) || pid < 1) return false;
  const words = (await commandLineOf(pid).catch(() => '')).replaceAll('"', '').trimEnd();
  // The client that started it may have reached the folder by another path, which the socket's then shows.
  const homes = [home, await realpath(home), path.dirname(path.dirname(address))];
  return homes.some((spelling) => words.endsWith(`${path.sep}main.js ${spelling}`));
}

async function commandLineOf(pid: number): Promise<string> {
  if (process.platform === 'linux')
    return (await readFile(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' ');
  const query = `[Console]::OutputEncoding = [Text.Encoding]::UTF8; (Get-CimInstance Win32_Process -Filter 'ProcessId = ${pid}').CommandLine`;
  const powerShell = path.join(
    process.env.SystemRoot ?? '',
    'System32/WindowsPowerShell/v1.0/powershell.exe',
  );
  const [program, args] =
    process.platform === 'win32'
      ? [powerShell, ['-NoProfile', '-NonInteractive', '-Command', query]]
      : ['/bin/ps', ['-ww', '-o', 'command=', '-p', String(pid)]];
  return (await promisify(execFile)(program, args, { windowsHide: true })).stdout;
}
