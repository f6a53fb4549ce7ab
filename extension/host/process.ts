import { hasCode } from '../sandbox/errors';
import type { SandboxProcess, TerminalSize } from '../sandbox/process';

export interface HostRequest {
  argv: readonly string[];
  /** An absolute path. */
  cwd: string;
  /** The whole environment. Nothing is inherited. */
  env: Readonly<Record<string, string>>;
  terminal?: TerminalSize;
}

/** A process on this computer, which keeps every promise of a sandbox's process. */
export type HostProcess = Omit<SandboxProcess, 'id'>;

/** Whether the group has any member that may be signalled. Signal 0 only asks. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  if (group <= 1) return false;
  try {
    return process.kill(-group, signal);
  } catch (error) {
    if (hasCode(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}

/** Signals a leader's group until it is seen to be gone, since its number may then become a stranger's. */
export function groupSignaller({ pid, ended }: Pick<HostProcess, 'pid' | 'ended'>): HostProcess['signal'] {
  let alive = true;
  void ended.then(() => (alive &&= signalGroup(pid, 0)));
  return async (name) => {
    alive &&= signalGroup(pid, name);
  };
}
