import { spawnSync } from 'node:child_process';
import type { SignalName } from '../sandbox/process';

/** These suspend or continue a process, which Windows cannot do. */
export function isJobControl(name: SignalName): boolean {
  return name === 'SIGSTOP' || name === 'SIGTSTP' || name === 'SIGCONT';
}

/** Windows has no signals and no groups, so every way of ending a process ends its tree. */
export function killWindowsTree(pid: number): void {
  const taskkill = `${process.env.SystemRoot}\\System32\\taskkill.exe`;
  spawnSync(taskkill, ['/pid', String(pid), '/t', '/f'], { windowsHide: true, stdio: 'ignore' });
}
