import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';

export const folder = vscode.workspace.workspaceFolders![0].uri.fsPath;
export const extension = vscode.extensions.getExtension('sandpiper.sandpiper')!;

export function command(id: string, ...args: unknown[]) {
  return vscode.commands.executeCommand(`sandpiper.${id}`, ...args);
}

/** Runs the command line, against the window's service. */
export function cli(...args: string[]) {
  const options = { cwd: folder, env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' } };
  const argv = [path.join(extension.extensionPath, 'dist/cli.js'), ...args];
  return new Promise<string>((resolve, reject) => {
    const child = execFile(process.execPath, argv, options, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    child.stdin!.end();
  });
}

export function sh(name: string, script: string) {
  return cli('exec', name, '--', 'sh', '-c', script);
}

export async function listed(name: string) {
  return JSON.parse(await cli('ls', '--json')).find((sandbox) => sandbox.name === name);
}

/** Repeats a check until it passes. */
export async function eventually(check: () => unknown) {
  for (const deadline = Date.now() + 90_000; ; await delay(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function failsWith(code: string, operation: Thenable<unknown>) {
  return assert.rejects(Promise.resolve(operation), { code });
}
