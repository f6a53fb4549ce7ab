// The Model Context Protocol server. It is a bundle of its own, so that no other command has to load it.
// It has no tool to accept a change, to widen the network list or to choose a provider's options.
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import * as z from 'zod';
import { SandpiperError, type FileError } from '../../sandbox/errors';
import { ancestorsOf } from '../../sandbox/paths';
import { workspacePath } from '../workspace-path';
import { Allowance, type AgentSetup } from './allowance';
import { bounded, Excerpt, MOST_BYTES } from './excerpt';

const LARGEST_READ_BYTES = 16 * 2 ** 20;

const sandbox = z.string().optional().describe("The sandbox's name. By default, the newest.");
const path = z.string().describe('Relative to the workspace.');
const answer = (text: string) => ({ content: [{ type: 'text' as const, text }] });

/** Serves until its client goes. The sandboxes stay, since their changes wait for the user. */
export async function serveMcp(setup: AgentSetup, version: string, interrupted: AbortSignal): Promise<void> {
  const server = new McpServer({ name: 'sandpiper', version });
  const allowance = await Allowance.open(setup);
  addMachineTools(server, allowance, setup);
  addFileTools(server, allowance, setup);
  const ended = once(process.stdin, 'end', { signal: interrupted }).catch(() => undefined);
  await server.connect(new StdioServerTransport());
  await ended;
}

function addMachineTools(server: McpServer, allowance: Allowance, { service }: AgentSetup): void {
  server.registerTool(
    'boot',
    {
      description:
        "Boot an isolated sandbox that holds a copy of the user's folder. What you change there waits for the user's review.",
    },
    async ({ signal }) => answer(`Booted ${await allowance.boot(signal)}.`),
  );

  server.registerTool(
    'exec',
    {
      description: 'Run a shell command in the workspace, with no input. Long output is cut in the middle.',
      inputSchema: {
        sandbox,
        command: z.string(),
        timeoutSeconds: z.number().positive().max(3600).default(120),
      },
    },
    async ({ sandbox, command, timeoutSeconds }, { signal }) => {
      const request = { name: await allowance.pick(sandbox), argv: ['sh', '-c', command], timeoutSeconds };
      const output = { stdout: new Excerpt(), stderr: new Excerpt() };
      const running = (await service()).exec(request, {
        signal,
        onOutput: (data, stream) => output[stream].add(data),
      });
      void running.endInput();
      const { code } = await running.result;
      return answer(
        `exit code: ${code}\nstdout:\n${output.stdout.toString()}\nstderr:\n${output.stderr.toString()}`,
      );
    },
  );

  server.registerTool(
    'checkpoint',
    {
      description: 'Save the whole machine under a label, so that the user can return to it.',
      inputSchema: { sandbox, label: z.string() },
    },
    async ({ sandbox, label }) => {
      await (await service()).call.checkpoint(await allowance.pick(sandbox), label);
      return answer('Saved.');
    },
  );

  server.registerTool(
    'changes',
    {
      description: "List the changes that wait for the user's review.",
      inputSchema: { sandbox },
      annotations: { readOnlyHint: true },
    },
    async ({ sandbox }) => {
      const { pending } = await (await service()).call.changes(await allowance.pick(sandbox), true);
      return answer(
        bounded(pending.map(({ kind, effect, path }) => `${kind} ${effect} ${path}`).join('\n')) || 'None.',
      );
    },
  );
}

function addFileTools(server: McpServer, allowance: Allowance, { service }: AgentSetup): void {
  server.registerTool(
    'read',
    {
      description: `Read up to ${MOST_BYTES} bytes of a text file.`,
      inputSchema: { sandbox, path, offset: z.int().nonnegative().default(0).describe('In bytes.') },
      annotations: { readOnlyHint: true },
    },
    async ({ sandbox, path, offset }) => {
      const [client, name] = [await service(), await allowance.pick(sandbox)];
      const entry = await client.call.stat(name, workspacePath(path));
      if (entry.kind === 'file' && entry.size > LARGEST_READ_BYTES) {
        throw new SandpiperError('refused', `${path} is over 16 MB. Read a part of it with exec.`);
      }
      const bytes = Buffer.from(await client.readFile(name, workspacePath(path)));
      let end = offset + MOST_BYTES;
      // A part ends between characters.
      while (end > offset + MOST_BYTES - 3 && (bytes[end] ?? 0) >> 6 === 0b10) end--;
      const more =
        end < bytes.length ? `\n[${bytes.length - end} more bytes: read on with offset ${end}]` : '';
      return answer(bytes.subarray(offset, end).toString() + more);
    },
  );

  server.registerTool(
    'write',
    {
      description: 'Create or replace a text file, and its folders.',
      inputSchema: { sandbox, path, content: z.string() },
    },
    async ({ sandbox, path, content }) => {
      const [client, name] = [await service(), await allowance.pick(sandbox)];
      const file = workspacePath(path);
      for (const folder of ancestorsOf(file).reverse()) {
        await client.call
          .makeFolder(name, folder)
          .catch((error: FileError) => error.problem === 'exists' || Promise.reject(error));
      }
      await client.writeFile(name, file, Buffer.from(content), { create: true, overwrite: true });
      return answer('Written.');
    },
  );

  server.registerTool(
    'list',
    {
      description: "List a folder of the workspace. A folder's name ends in a slash.",
      inputSchema: { sandbox, path: path.default('.') },
      annotations: { readOnlyHint: true },
    },
    async ({ sandbox, path }) => {
      const entries = await (
        await service()
      ).call.readFolder(await allowance.pick(sandbox), workspacePath(path));
      const names = entries.map(({ name, kind }) => (kind === 'folder' ? `${name}/` : name));
      return answer(bounded(names.sort().join('\n')) || 'Empty.');
    },
  );
}
