import { realpathSync } from 'node:fs';
import { allowHostOf } from '../../sandbox/electron';
import { createRequire } from 'node:module';
import path from 'node:path';
import { readConfig } from '../../client/config';
import { resolveProvider } from '../boot-defaults';
import { EXIT } from '../exit-codes';
import type { Invocation } from '../invocation';
import type * as Server from './server';

export interface McpFlags {
  sandbox?: string[];
  provider?: string;
  never?: string[];
  allow?: string[];
}

export async function mcp(invocation: Invocation, version: string, flags: McpFlags): Promise<number> {
  const bundle = path.join(invocation.installation, 'mcp.js');
  const { serveMcp } = createRequire(bundle)(bundle) as typeof Server;
  // Its stdin is the protocol's, so it can put no question there.
  invocation.console.canAsk = false;
  allowHostOf(process.cwd());
  const folder = realpathSync.native('.');
  allowHostOf(folder);
  const setup = {
    service: () => invocation.service(),
    folder,
    given: flags.sandbox ?? [],
    allowedHosts: flags.allow,
    provider() {
      const config = readConfig();
      const asked = { provider: flags.provider ?? config.provider, sync: { folder } };
      return resolveProvider(invocation, config, asked, flags.never);
    },
  };
  if (flags.allow) await (await invocation.service()).call.checkHosts(flags.allow);
  await serveMcp(setup, version, invocation.interrupted);
  return EXIT.done;
}
