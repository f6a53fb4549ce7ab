import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { DIST } from './cli';

/** The official client, on `sandpiper mcp` in this folder. */
export function startAgent(home: string, cwd: string, ...flags: string[]) {
  return startNamedAgent('tests', home, cwd, ...flags);
}

export async function startNamedAgent(name: string, home: string, cwd: string, ...flags: string[]) {
  const client = new Client({ name, version: '1' });
  const args = [path.join(DIST, 'cli.js'), 'mcp', ...flags];
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args,
      cwd,
      env: { ...process.env, SANDPIPER_HOME: home },
    }),
  );
  onTestFinished(() => client.close());
  const use = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, {
      timeout: 170_000,
    });
    return `${isError ? 'ERROR ' : ''}${content.map(({ text }) => text).join('\n')}`;
  };
  const tools = async () => (await client.listTools()).tools.map(({ name }) => name).sort();
  return { client, use, tools };
}
