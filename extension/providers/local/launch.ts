import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { Operation, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import type { Launch } from './agent-process';
import { homeInstalls, sandboxEnvironment } from './environment';
import { foldersOf } from './folders';
import { AGENT, confine } from './isolation/bubblewrap';
import { setCanary } from './isolation/canary';
import { HOME } from './isolation/mounts';
import type { Isolation } from './isolation/probe';
import { rlimitPrefix } from './limits/backstop';
import { limitsOf, type LocalOptions, splitList } from './options';
import { canFilter, compileFilter } from './seccomp/filter';
import { rulesWithout } from './seccomp/policy';
import { prepareStaging } from './staging';
import { findToolchains } from './toolchains';

/** Makes a sandbox's folders, and works out how to run its agent in them. */
export async function prepareLaunch(
  context: ProviderContext,
  ref: SandboxRef,
  options: LocalOptions,
  isolation: Isolation,
  { log }: Operation,
): Promise<Launch> {
  const agent = path.join(context.bundles, 'local-agent.js');
  if (!existsSync(agent)) {
    throw new SandpiperError('damaged', `${agent} is missing. Install or build Sandpiper again.`);
  }
  const folders = foldersOf(ref);
  for (const folder of [folders.workspace, folders.home])
    await mkdir(folder, { recursive: true, mode: 0o700 });
  const onStarted = await prepareStaging(folders, !('obstacle' in isolation));

  const basics = sandboxEnvironment(context.environment(), 'obstacle' in isolation ? folders.home : HOME);
  const toolchains = findToolchains(basics.PATH, homedir());
  const hostname = ref.name.replace(/[^A-Za-z0-9-]/g, '-').slice(0, 63) || 'sandbox';
  const env = { ...basics, ...toolchains.variables };
  if ('obstacle' in isolation) {
    log(`Not isolated, and not limited: ${isolation.obstacle}. ${isolation.remedy}`);
    return { argv: [process.execPath, agent], cwd: folders.workspace, env, hostname, onStarted };
  }

  const { command, origin, sizesFolders } = isolation;
  const limits = limitsOf(options);
  const allowed = splitList(options.allowCalls);
  const filter = canFilter() && !allowed.includes('all') ? compileFilter(rulesWithout(allowed)) : undefined;
  const rlimit = rlimitPrefix(limits.processes);
  const confinement = await confine({
    agent,
    folders,
    hostname,
    toolchains: toolchains.paths,
    tmpBytes: sizesFolders ? limits.tmpBytes : undefined,
    filtered: filter !== undefined,
  });
  const description = [
    `Isolated by bubblewrap (${origin}): the canary file and the canary socket are out of its reach.`,
    printable(`Toolchains, read-only: ${toolchains.paths.join(', ') || 'none'}.`),
    filter
      ? `Risky system calls are refused${allowed.length > 0 ? `, apart from: ${allowed.join(', ')}` : ''}. ` +
        'If a program needs one, as Chromium does user namespaces, see the option allowCalls.'
      : 'System calls are not filtered.',
  ];
  const canary = await setCanary(folders.canary);
  return {
    argv: [...command, ...confinement, ...rlimit, process.execPath, AGENT, canary.file, `${canary.port}`],
    cwd: '/',
    env: { ...env, ...homeInstalls(basics.PATH, HOME) },
    hostname,
    onStarted,
    enclosure: { canary, filter, limits, hasRlimit: rlimit.length > 0, sizesFolders, description },
  };
}
