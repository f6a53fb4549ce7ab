// Desktop VS Code starts the command line and the MCP server with Electron's Node, which says so in its versions.
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { startAgent } from '../support/mcp';

test("the command line and the MCP server work under Electron's Node", async () => {
  const folder = temporaryFolder({
    'electron.cjs': 'Object.defineProperty(process.versions, "electron", { value: "37.0.0" })',
  });
  const sandpiper = Sandpiper.forTest();
  vi.stubEnv('NODE_OPTIONS', `--require ${JSON.stringify(path.join(folder, 'electron.cjs'))}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await sandpiper.json(['ls'])).toEqual([]);
  const agent = await startAgent(sandpiper.home, folder, '--provider', 'local');
  expect(await agent.use('boot')).toMatch(/^Booted/);
});
