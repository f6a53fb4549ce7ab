// Which MCP server works in which sandbox, so that a restarted one finds its own again and leaves another's alone.
import path from 'node:path';
import * as z from 'zod';
import { SandpiperError } from '../../../sandbox/errors';
import { readStored, writeStored } from '../../../sandbox/stored';
import { declaredCapabilities } from '../../capabilities/negotiate';
import { offeredCapabilities } from '../../capabilities/snapshot';
import { call, text } from '../../contract/calls';
import type { Client } from '../../contract/client';
import type { Feature, ServiceContext } from '../../contract/feature';
import { ProviderOptionsSchema } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';

/** `client` is the name that the agent gave to the server that booted the sandbox. */
export const MCP_FORMAT = { version: 1, schema: z.object({ client: z.string() }) };

export function mcpFeature(service: Pick<ServiceContext, 'sandboxes' | 'providerFor'>) {
  const holders = new Map<string, Client>();
  const fileOf = ({ folder }: SandboxContext) => path.join(folder, 'mcp.json');
  const bootedBy = async (sandbox: SandboxContext) =>
    (await readStored(fileOf(sandbox), MCP_FORMAT).catch(() => undefined))?.client;

  return {
    calls: {
      /** For as long as the caller is connected. After that, it is left for the next server of this agent. */
      holdForAgent: call([text, text], async ([identity, agent], client) => {
        const sandbox = service.sandboxes.find(({ record, gone }) => record.identity === identity && !gone);
        if (!sandbox) throw new SandpiperError('not-found', 'That sandbox has been destroyed.');
        if ((holders.get(identity) ?? client) !== client)
          throw new SandpiperError('refused', `Another agent is working in ${sandbox.name}.`);
        holders.set(identity, client);
        await writeStored(fileOf(sandbox), MCP_FORMAT, { client: agent });
      }),
      /** The identities of the folder's sandboxes that were booted for this agent, and that no server holds. */
      leftForAgent: call([text, text], async ([folder, agent]) => {
        const free = service.sandboxes.filter(
          ({ record }) => record.sync?.folder === folder && !holders.has(record.identity),
        );
        const agents = await Promise.all(free.map(bootedBy));
        return free.filter((_, at) => agents[at] === agent).map(({ record }) => record.identity);
      }),
      /** What a sandbox with these options could do at best. Unlike `examine`, it asks no cloud. */
      providerCapabilities: call([text, ProviderOptionsSchema], async ([id, options], client) => {
        const { provider } = service.providerFor(client, id, options);
        const traits = await provider.traits(provider.resolveOptions(options));
        return declaredCapabilities(offeredCapabilities(traits), []);
      }),
    },
    didDisconnect(client) {
      for (const [identity, holder] of holders) if (holder === client) holders.delete(identity);
    },
  } satisfies Feature;
}
