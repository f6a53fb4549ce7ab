// A signal ends "podman build" at once, and leaves its RUN step running, with a network. So the step is ended
// instead, which makes Podman give up and clean up.
import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { listProcesses } from '../../host/process-table';

const PATIENCE_MS = 3000;

export async function stopBuild(child: ChildProcess): Promise<void> {
  const deadline = Date.now() + (process.platform === 'linux' ? PATIENCE_MS : 0);
  while (child.pid && child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
    killSteps(child.pid);
    await sleep(100);
  }
  child.kill();
}

/** A step is a descendant in a deeper PID namespace. The kernel ends the rest of that namespace with it. */
function killSteps(build: number): void {
  const all = listProcesses();
  const family = [build];
  for (const pid of family) {
    try {
      if (depthOf(pid) > depthOf(process.pid)) process.kill(pid, 'SIGKILL');
      else family.push(...all.filter(({ parent }) => parent === pid).map((child) => child.pid));
    } catch {
      // It has just ended.
    }
  }
}

function depthOf(pid: number): number {
  return /^NSpid:.*/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[0].split('\t').length ?? 0;
}
