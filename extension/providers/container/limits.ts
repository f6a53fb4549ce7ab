// Limits on memory and processors. They suit the engine's machine, which on macOS and Windows is not this computer.
import { count, listed } from '../../sandbox/text';
import type { ContainerOptions } from './options';

/** What the engine has, where it can also limit it. */
export interface Resources {
  memoryMB?: number;
  cpus?: number;
}

type Asked = Pick<ContainerOptions, keyof Resources>;

export interface Limits {
  flags: string[];
  /** What is in force, as a sentence. */
  summary: string;
  /** Set if the user asked for a limit that cannot be applied. */
  warning?: string;
}

/** Leaves the engine enough to answer, and the container nearly all that it would have without a limit. */
const DEFAULT_SHARE = 0.9;

const NO_CONTROLLER =
  'the engine lacks the cgroup controller. ' +
  'A rootless engine needs cgroup v2, with "memory" and "cpu" delegated to your user.';

/** Reads "BYTES CPUS", followed by the names of the cgroup controllers that the engine may use. */
export function parseResources(line: string): Resources {
  const [bytes, cpus, ...controllers] = line.match(/\w+/g) ?? [];
  const amount = (controller: string, value: number) =>
    controllers.includes(controller) && value > 0 ? value : undefined;
  return { memoryMB: amount('memory', Number(bytes) / 2 ** 20), cpus: amount('cpu', Number(cpus)) };
}

/** For an engine that has refused them. */
export function withoutDefaults(resources: Resources, asked: Asked): Limits {
  const kept = { memoryMB: asked.memoryMB && resources.memoryMB, cpus: asked.cpus && resources.cpus };
  return limitsFor(kept, asked, 'the engine refused the default limits.');
}

export function limitsFor(resources: Resources, asked: Asked, whyNot = NO_CONTROLLER): Limits {
  const limit = (key: keyof Resources) => {
    const most = resources[key];
    return most && Math.min(asked[key] || most * DEFAULT_SHARE, most);
  };
  const memoryMB = Math.floor(limit('memoryMB') ?? 0);
  const cpus = Number((limit('cpus') ?? 0).toFixed(2));
  const held = [
    ...(memoryMB ? [`${memoryMB.toLocaleString('en')} MB of memory`] : []),
    ...(cpus ? [count(cpus, 'processor')] : []),
  ];
  const free = [...(memoryMB ? [] : ['memory']), ...(cpus ? [] : ['processors'])];
  const lack = `Nothing limits the container's ${free.join(' or ')}, because ${whyNot}`;
  return {
    flags: [...(memoryMB ? [`--memory=${memoryMB}m`] : []), ...(cpus ? [`--cpus=${cpus}`] : [])],
    summary: [
      ...(held.length > 0 ? [`The container is limited to ${listed(held)}.`] : []),
      ...(free.length > 0 ? [lack] : []),
    ].join(' '),
    warning: (asked.memoryMB && !memoryMB) || (asked.cpus && !cpus) ? lack : undefined,
  };
}
