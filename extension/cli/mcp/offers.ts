import type { RegisteredTool } from '@modelcontextprotocol/sdk/server/mcp.js';
import { DEFAULT_PROVIDER } from '../../client/auto-provider';
import type { Capabilities, Capability } from '../../sandbox/capabilities';
import type { AgentSetup } from './allowance';

/** Hides the tools that no sandbox of the agent's could serve. Until anything is known, all are offered. */
export class Offers {
  private readonly tools = new Map<RegisteredTool, Capability>();
  private readonly served = new Set<string>();

  onlyWith(capability: Capability, ...tools: RegisteredTool[]): void {
    for (const tool of tools) this.tools.set(tool, capability);
  }

  /** By what the provider declares, since nothing is booted yet. */
  async followProvider(setup: AgentSetup): Promise<void> {
    const { provider = DEFAULT_PROVIDER, defaults = {} } = await setup.provider();
    this.follow(await (await setup.service()).call.providerCapabilities(provider, defaults));
  }

  /** The SDK tells the client of each change. */
  follow(capabilities: Capabilities): void {
    for (const [name, { available }] of Object.entries(capabilities)) if (available) this.served.add(name);
    for (const [tool, capability] of this.tools) {
      const enabled = this.served.has(capability);
      if (tool.enabled !== enabled) tool.update({ enabled });
    }
  }
}
