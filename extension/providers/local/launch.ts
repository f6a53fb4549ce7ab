import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { Operation, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import type { Launch } from './agent-process';
import { confine, type Isolation } from './bubblewrap';
import { sandboxEnvironment } from './environment';
import { foldersOf } from './folders';
import { HOME } from './mounts';
import { findToolchains } from './toolchains';

/** Makes a sandbox's folders, and works out how to run its agent in them. */
export async function prepareLaunch(
  context: ProviderContext,
  ref: SandboxRef,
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

  const isolated = 'program' in isolation;
  const basics = sandboxEnvironment(context.environment(), isolated ? HOME : folders.home);
  const toolchains = findToolchains(basics.PATH, homedir());
  const hostname = ref.name.replace(/[^A-Za-z0-9-]/g, '-').slice(0, 63) || 'sandbox';
  const common = { env: { ...basics, ...toolchains.variables }, isolated, hostname };
  if (!isolated) {
    log(`Not isolated: ${isolation.obstacle}.`);
    return { ...common, program: process.execPath, args: [agent], cwd: folders.workspace };
  }
  log(printable(`Isolated by bubblewrap. Toolchains, read-only: ${toolchains.paths.join(', ') || 'none'}.`));
  const args = await confine({ agent, folders, hostname, toolchains: toolchains.paths });
  return { ...common, program: isolation.program, args, cwd: '/' };
}
