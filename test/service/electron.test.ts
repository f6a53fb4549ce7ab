// Desktop VS Code starts the command line and the MCP server with Electron's Node, which says so in its versions.
import { chmodSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { startAgent } from '../support/mcp';

function underElectron() {
  const preload = '--require "${0%/*}/electron.cjs"';
  const folder = temporaryFolder({
    'electron.cjs': readFileSync(path.join(import.meta.dirname, '../support/electron.cjs')),
    code: `#!/bin/sh\nexec "${process.execPath}" ${preload} "$@"`,
  });
  chmodSync(path.join(folder, 'code'), 0o755);
  const sandpiper = Sandpiper.forTest();
  vi.stubEnv('NODE_OPTIONS', `--require ${JSON.stringify(path.join(folder, 'electron.cjs'))}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return sandpiper;
}

test("the command line and the MCP server work under Electron's Node", async () => {
  const sandpiper = underElectron();
  expect(await sandpiper.json(['ls'])).toEqual([]);
  const agent = await startAgent(sandpiper.home, temporaryFolder(), '--provider', 'local');
  expect(await agent.use('boot')).toMatch(/^Booted/);
});

test('an .asar archive travels as the file that it is, in both directions', async () => {
  const sandpiper = underElectron();
  const folder = temporaryFolder({ 'app.asar': 'archive' });
  await sandpiper.ok([
    'boot',
    '--provider',
    'local',
    '-o',
    'isolate=false',
    '--name',
    'box',
    '--sync',
    folder,
  ]);
  await sandpiper.sh('box', 'cp app.asar built.asar');
  expect(readFiles(folder)).toEqual({ 'app.asar': 'archive', 'built.asar': 'archive' });
});

test("the service is started with the editor's list of allowed network shares", async () => {
  const sandpiper = Sandpiper.forTest({ NODE_UNC_HOST_ALLOWLIST: 'wsl.localhost\\nas' });
  await sandpiper.ok(['ls']);
  expect(readFileSync(`/proc/${sandpiper.servicePid}/environ`, 'utf8').split('\0')).toContain(
    'NODE_UNC_HOST_ALLOWLIST=wsl.localhost\\nas',
  );
});
