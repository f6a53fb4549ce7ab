import { homedir } from 'node:os';
import { printable } from '../../../sandbox/text';
import { homeInstalls } from '../environment';
import { rlimitPrefix } from '../limits/backstop';
import { limitsOf, splitList } from '../options';
import { canFilter, compileFilter } from '../seccomp/filter';
import { rulesWithout } from '../seccomp/policy';
import { AGENT, type Bubblewrap, confine } from './bubblewrap';
import { setCanary } from './canary';
import { NamespaceEnclosure } from './enclosure';
import type { Command, Isolator, Start } from './isolator';
import { HOME, visibility } from './mounts';
import { leak } from './obstacles';

export function bubblewrapIsolator(bubblewrap: Bubblewrap, notes: string[]): Isolator {
  return {
    label: 'bubblewrap, with network by permission',
    notes,
    mountsWorkspace: true,
    visibility: (toolchains) => visibility(toolchains, homedir()),
    leak,
    confine: (start) => commandFor(bubblewrap, start),
  };
}

async function commandFor(bubblewrap: Bubblewrap, start: Start): Promise<Command> {
  const { command, origin, sizesFolders, opensLowPorts } = bubblewrap;
  const { agent, folders, hostname, options, toolchains } = start;
  const limits = limitsOf(options);
  const allowed = splitList(options.allowCalls);
  const filter = canFilter() && !allowed.includes('all') ? compileFilter(rulesWithout(allowed)) : undefined;
  const rlimit = rlimitPrefix(limits.processes);
  const confinement = await confine({
    agent,
    folders,
    hostname,
    toolchains,
    tmpBytes: sizesFolders ? limits.tmpBytes : undefined,
    filtered: filter !== undefined,
    opensLowPorts,
  });
  const description = [
    `Isolated by bubblewrap (${origin}): the canary file and the canary socket are out of its reach.`,
    printable(`Toolchains, read-only: ${toolchains.join(', ') || 'none'}.`),
    filter
      ? `Risky system calls are refused${allowed.length > 0 ? `, apart from: ${allowed.join(', ')}` : ''}. ` +
        'If a program needs one, as Chromium does user namespaces, see the option allowCalls.'
      : 'System calls are not filtered.',
  ];
  const env = start.environment(HOME);
  const canary = await setCanary(folders.canary);
  const plan = {
    canary,
    filter,
    limits,
    hasRlimit: rlimit.length > 0,
    sizesFolders,
    opensLowPorts,
    description,
  };
  return {
    argv: [...command, ...confinement, ...rlimit, process.execPath, AGENT, canary.file, `${canary.port}`],
    cwd: '/',
    env: { ...env, ...homeInstalls(env.PATH, HOME, '/etc') },
    enclosure: {
      stdio: NamespaceEnclosure.pipes(plan),
      around: (child, log) => new NamespaceEnclosure(child, plan, log),
    },
  };
}
