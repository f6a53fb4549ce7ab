import path from 'node:path';
import type { BootRequest, BootResult } from '../client/api';
import { extraFoldersFrom, requireExtraFolders } from '../client/extra-folders';
import type { ProviderOptions } from '../sandbox/provider';
import type { SyncMode } from '../sandbox/sync';
import { SandpiperError } from '../sandbox/errors';
import { withDefaults } from './boot-defaults';
import {
  setUpDevContainer,
  withDevContainer,
  withOfferedImage,
  type DevContainerFlags,
} from './dev-container';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { forwardPorts, type PortWish } from './ports';
import { runSetup } from './setup';
import { reportSync } from './sync';
import { secretsFrom, type VariableFlags, variablesFrom } from './variables';

export interface BootFlags extends DevContainerFlags {
  provider?: string;
  name?: string;
  sync?: string;
  syncMode?: SyncMode;
  readOnly?: string[];
  watch: boolean;
  include?: string[];
  maxFiles?: number;
  maxFileMb?: number;
  maxDepth?: number;
  maxTrashMb?: number;
  transport?: 'auto' | 'base64';
  idleMinutes?: number;
  allow?: string[];
  secret?: string[];
  image?: string;
  host?: string;
  adopt?: string;
  from?: string;
  option?: ProviderOptions;
  port?: PortWish[];
  /** Set by the `inspect` command, not by a flag. */
  inspect?: boolean;
}

export function bootRequest(flags: BootFlags): BootRequest {
  const { name, provider, transport, idleMinutes, adopt, from, include, maxFiles, maxDepth } = flags;
  if (flags.sync === undefined && (flags.syncMode ?? include)) {
    throw new SandpiperError('usage', '--sync-mode and --include need --sync DIR.');
  }
  const sync =
    flags.sync === undefined
      ? undefined
      : {
          folder: path.resolve(flags.sync),
          mode: flags.syncMode,
          watch: flags.watch ? undefined : false,
          include,
          limits: defined({
            maxFiles,
            maxDepth,
            maxFileBytes: flags.maxFileMb && flags.maxFileMb * 2 ** 20,
            maxTrashBytes: flags.maxTrashMb && flags.maxTrashMb * 2 ** 20,
          }),
        };
  const options = { ...flags.option, ...defined({ image: flags.image, host: flags.host }) };
  return {
    name,
    provider,
    transport,
    idleMinutes,
    adopt,
    from,
    sync,
    extraFolders: extraFoldersFrom(flags.readOnly, process.cwd()),
    options,
    allowedHosts: flags.allow,
    secrets: secretsFrom(flags.secret, process.env),
    inspect: flags.inspect,
    exact: true,
  };
}

function defined<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}

export async function bootSandbox(
  invocation: Invocation,
  flags: BootFlags,
  variables?: BootRequest['variables'],
): Promise<BootResult> {
  const { console } = invocation;
  const asked = await withDevContainer(invocation, { ...bootRequest(flags), variables }, flags);
  const { request: filled, setup } = await withDefaults(invocation, asked);
  const request = await withOfferedImage(invocation, filled, flags);
  // An older service would boot without them, and say nothing.
  if (request.secrets ?? variables) await (await invocation.service()).call.checkHosts([]);
  await requireExtraFolders((await invocation.service()).call, request);
  const result = await invocation.task((call, task) => call.boot(request, task));
  if (!result.isolated) console.warn(`${result.name} is not isolated: ${result.isolation}`);
  if (request.devContainer) await setUpDevContainer(invocation, result.name);
  if (setup !== undefined && result.outcome === 'created') await runSetup(invocation, result, setup);
  return result;
}

export async function boot(invocation: Invocation, flags: BootFlags & VariableFlags): Promise<number> {
  const { name, outcome, sync } = await bootSandbox(invocation, flags, variablesFrom(flags, process.env));
  invocation.console.print(
    {
      created: `Created ${name}`,
      resumed: `Resumed ${name}`,
      running: `Reused ${name}, which is already running`,
    }[outcome],
  );
  if (invocation.interrupted.aborted) return EXIT.interrupted;
  const code = sync ? reportSync(invocation.console, name, sync) : EXIT.done;
  for await (const line of forwardPorts(invocation, name, flags.port)) invocation.console.print(line);
  return code;
}
