import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { ProviderContext, SandboxRef } from '../../sandbox/provider';
import type { Launch } from './agent-process';
import { sandboxEnvironment } from './environment';
import { foldersOf } from './folders';
import type { Isolation } from './isolation/isolator';
import type { LocalOptions } from './options';
import { prepareStaging } from './staging';
import { findToolchains } from './toolchains';

/** Makes a sandbox's folders, and works out how to run its agent in them. */
export async function prepareLaunch(
  context: ProviderContext,
  ref: Pick<SandboxRef, 'name' | 'folder' | 'extraFolders'>,
  options: LocalOptions,
  isolation: Isolation,
  log: (line: string) => void,
): Promise<Launch> {
  const agent = path.join(context.bundles, 'local-agent.js');
  if (!existsSync(agent)) {
    throw new SandpiperError('damaged', `${agent} is missing. Install or build Sandpiper again.`);
  }
  const folders = foldersOf(ref);
  for (const folder of [folders.workspace, folders.home, ...folders.extra.values()])
    await mkdir(folder, { recursive: true, mode: 0o700 });
  const onStarted = await prepareStaging(folders, 'confine' in isolation && isolation.mountsWorkspace);

  const basics = (home: string) => sandboxEnvironment(context.environment(), home);
  const { paths: toolchains, variables } = findToolchains(basics(folders.home).PATH, homedir());
  const environment = (home: string) => ({ ...basics(home), ...variables });
  const hostname = ref.name.replace(/[^A-Za-z0-9-]/g, '-').slice(0, 63) || 'sandbox';
  if ('obstacle' in isolation) {
    log(`Not isolated, and not limited: ${isolation.obstacle}. ${isolation.remedy}`);
    const env = environment(folders.home);
    return { argv: [process.execPath, agent], cwd: folders.workspace, env, hostname, onStarted };
  }
  const command = await isolation.confine({ agent, folders, hostname, options, toolchains, environment });
  return { ...command, hostname, onStarted };
}
