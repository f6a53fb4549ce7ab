// Has the kernel hold a sandbox to its limits, where this system hands out control groups.
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findProgram } from '../../../host/programs';

const ROOT = '/sys/fs/cgroup';
const SYSTEMD_TIMEOUT_MS = 2000;
/** Waits for its input to end, as it does when the service dies, and then for the groups to empty. */
const REMOVE_GROUPS =
  'read line; for group; do n=0; until rmdir "$group" || [ ! -d "$group" ] || [ $((n += 1)) = 600 ]; do sleep 0.1; done; done';

export interface Ceilings {
  memoryBytes: number;
  processes: number;
}

export interface Cgroup {
  /** What the kernel's own files confirm. */
  limitsMemory: boolean;
  limitsProcesses: boolean;
  /** How many programs the kernel has ended there for lack of memory. */
  memoryKills(): number;
  /** Has it removed as soon as it is empty. */
  remove(): void;
}

/** Moves processes into a group of their own. It never fails, but may limit nothing. */
export async function enterCgroup(pids: number[], ceilings: Ceilings): Promise<Cgroup> {
  const name = `sandpiper-${randomUUID()}`;
  const unified = existsSync(path.join(ROOT, 'cgroup.controllers'));
  const remove = unified
    ? await askSystemd(pids, name, ceilings)
    : await makeChildGroups(pids, name, ceilings);
  const ownFile = (controller: string, file: string) => {
    const folder = groupOfAll(pids, unified ? '' : controller);
    return folder?.includes(name) ? path.join(folder, file) : undefined;
  };
  const holds = (file: string | undefined, ceiling: number) => parseInt(readOrEmpty(file)) <= ceiling;
  const events = ownFile('memory', unified ? 'memory.events' : 'memory.oom_control');
  let kills = 0;
  return {
    limitsMemory: holds(
      ownFile('memory', unified ? 'memory.max' : 'memory.limit_in_bytes'),
      ceilings.memoryBytes,
    ),
    limitsProcesses: holds(ownFile('pids', 'pids.max'), ceilings.processes),
    memoryKills: () => (kills = Number(/^oom_kill (\d+)/m.exec(readOrEmpty(events))?.[1] ?? kills)),
    remove,
  };
}

/** On cgroup v2, systemd owns the tree. It makes a scope, and removes it once it is empty. */
async function askSystemd(pids: number[], name: string, ceilings: Ceilings): Promise<Cgroup['remove']> {
  const uid = process.getuid?.();
  const bus = uid === 0 ? '/run/dbus/system_bus_socket' : `/run/user/${uid}/bus`;
  const busctl = findProgram('busctl', '/usr/bin:/bin:/run/current-system/sw/bin');
  const startScope = (program: string, ...more: string[][]) => {
    const properties = [
      ['PIDs', 'au', `${pids.length}`, ...pids.map(String)],
      ['MemoryMax', 't', `${ceilings.memoryBytes}`],
      ['MemorySwapMax', 't', '0'],
      ['TasksMax', 't', `${ceilings.processes}`],
      ['CollectMode', 's', 'inactive-or-failed'],
      ...more,
    ];
    const manager = [
      'org.freedesktop.systemd1',
      '/org/freedesktop/systemd1',
      'org.freedesktop.systemd1.Manager',
    ];
    const method = [
      'StartTransientUnit',
      'ssa(sv)a(sa(sv))',
      `${name}.scope`,
      'fail',
      `${properties.length}`,
    ];
    const args = [`--address=unix:path=${bus}`, 'call', ...manager, ...method, ...properties.flat(), '0'];
    return promisify(execFile)(program, args, { env: {}, timeout: SYSTEMD_TIMEOUT_MS });
  };
  try {
    if (busctl && pids.length > 0 && existsSync(bus)) {
      // Newer versions stop a whole scope when one program in it runs out of memory. Older ones refuse the property.
      await startScope(busctl, ['OOMPolicy', 's', 'continue']).catch(() => startScope(busctl));
      // The answer comes when the move is queued, not when it is done.
      const deadline = Date.now() + SYSTEMD_TIMEOUT_MS;
      while (!groupOfAll(pids, '')?.includes(name) && Date.now() < deadline) await sleep(1);
    }
  } catch {
    // The watchdog stands in, and the log says so.
  }
  return () => undefined;
}

/** On cgroup v1, whoever may write to their own group may make one inside it. That is usually only root. */
async function makeChildGroups(pids: number[], name: string, ceilings: Ceilings): Promise<Cgroup['remove']> {
  const settings = {
    // The second is missing where swap is not accounted for.
    memory: {
      'memory.limit_in_bytes': ceilings.memoryBytes,
      'memory.memsw.limit_in_bytes': ceilings.memoryBytes,
    },
    pids: { 'pids.max': ceilings.processes },
  };
  const made: { folder: string; values: Record<string, number> }[] = [];
  for (const [controller, values] of Object.entries(settings)) {
    const parent = groupOfAll(pids, controller);
    if (!parent) continue;
    const folder = path.join(parent, name);
    await mkdir(folder).then(
      () => made.push({ folder, values }),
      () => undefined,
    );
  }
  if (made.length === 0) return () => undefined;

  const remover = spawn('/bin/sh', ['-c', REMOVE_GROUPS, 'sh', ...made.map(({ folder }) => folder)], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  remover.on('error', () => undefined).unref();
  await Promise.all(
    made.map(async ({ folder, values }) => {
      const moves = pids.map((pid) => ['cgroup.procs', pid] as const);
      for (const [file, value] of [...Object.entries(values), ...moves])
        await writeFile(path.join(folder, file), `${value}`, { flag: 'r+' }).catch(() => undefined);
    }),
  );
  return () => void remover.stdin.destroy();
}

/** The folder of the group that they are all in. cgroup v2 has one tree, whose controller is ''. */
function groupOfAll(pids: number[], controller: string): string | undefined {
  const [folder, ...others] = new Set(pids.map((pid) => groupOf(pid, controller)));
  return others.length === 0 ? folder : undefined;
}

function groupOf(pid: number, controller: string): string | undefined {
  const group = new RegExp(`^\\d+:${controller}:(/.*)$`, 'm').exec(readOrEmpty(`/proc/${pid}/cgroup`))?.[1];
  return group && path.join(ROOT, controller, group);
}

function readOrEmpty(file: string | undefined): string {
  try {
    return file ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}
