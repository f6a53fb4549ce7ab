// The Model Context Protocol server. It is a bundle of its own, so that no other command has to load it.
// It has no tool to accept a change, to widen the network list or to choose a provider's options.
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { atMost } from '../../sandbox/waiting';
import { Allowance, type AgentSetup } from './allowance';
import { addCommandTools } from './command-tools';
import { addFileTools } from './file-tools';
import { addMachineTools } from './machine-tools';
import { Offers } from './offers';
import { addReviewTools } from './review-tools';
import { addScreenTools } from './screen-tools';
import type { Toolbox } from './tools';

/** A client waits no longer for its first list of tools. It is told if the list changes after that. */
const FIRST_LIST_MS = 5000;

const INSTRUCTIONS = `\
Sandpiper runs commands in an isolated sandbox that holds a copy of the user's folder. Use it to build, test and run \
code without touching the user's computer.

- Call sandboxes first, to go on with one from earlier. Otherwise call boot, once. Both say what is installed.
- Make your edits in the sandbox, with edit and write, and run things with exec. Use start for a server or a watcher.
- Paths are relative to the workspace. /workspace/PATH means the same.
- The user's edits reach the sandbox by themselves. Yours do not reach the user's folder: they wait for review, which \
only the user can give. Check them with diff, and name the sandbox when you are done.
- In a git repository, the sandbox has the history. Commit your work there, and the user can merge it.
- The sandbox reaches only the hosts that the user has allowed. If one is blocked, ask the user to allow it.
- Files that git ignores, such as node_modules, and files that look like secrets are not copied in.`;

/** Serves until its client goes. The sandboxes stay, since their changes wait for the user. */
export async function serveMcp(setup: AgentSetup, version: string, interrupted: AbortSignal): Promise<void> {
  const server = new McpServer({ name: 'sandpiper', version }, { instructions: INSTRUCTIONS });
  const allowance = await Allowance.open(setup, () => server.server.getClientVersion()?.name ?? '');
  const offers = new Offers();
  const toolbox: Toolbox = {
    server,
    allowance,
    offers,
    async open(sandbox) {
      const info = await allowance.pick(sandbox);
      offers.follow(info.capabilities);
      return { client: await setup.service(), name: info.name, info };
    },
  };
  for (const add of [addMachineTools, addCommandTools, addFileTools, addReviewTools]) add(toolbox);
  addScreenTools(toolbox);
  for (const { capabilities } of setup.given.length ? await allowance.own() : []) offers.follow(capabilities);
  await atMost(FIRST_LIST_MS, offers.followProvider(setup));
  const ended = once(process.stdin, 'end', { signal: interrupted }).catch(() => undefined);
  await server.connect(new StdioServerTransport());
  await ended;
}
