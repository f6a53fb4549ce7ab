import path from 'node:path';
import * as vscode from 'vscode';
import * as z from 'zod';
import type { ExecRequest, SandboxInfo } from '../../client/api';
import { shellCommand } from '../../client/shell-command';
import { SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';
import type { Booter } from '../booter';
import type { ServiceConnection } from '../service-connection';
import { currentFolder, MOUNT_SCHEME } from '../workspace';
import { toSandboxPaths } from './sandbox-paths';
import { TaskTerminal } from './task-terminal';

/** Tasks of the type `sandpiper`, as `tasks.json` defines them. */
export class SandboxTasks implements vscode.TaskProvider {
  constructor(
    private readonly connection: ServiceConnection,
    private readonly booter: Booter,
  ) {}

  provideTasks(): vscode.Task[] {
    return [];
  }

  resolveTask(task: vscode.Task): vscode.Task {
    const { definition, scope = vscode.TaskScope.Workspace, name, problemMatchers } = task;
    const folder = typeof scope === 'object' ? scope : currentFolder();
    const execution = new vscode.CustomExecution(
      async (resolved) =>
        new TaskTerminal(this.connection, (notice) => this.request(resolved, folder, notice)),
    );
    return new vscode.Task(definition, scope, name, 'sandpiper', execution, problemMatchers);
  }

  private async request(
    definition: vscode.TaskDefinition,
    folder: vscode.WorkspaceFolder | undefined,
    notice: (text: string) => void,
  ): Promise<ExecRequest> {
    const { command, args, sandbox, options, timeoutSeconds, ...own } = parseDefinition(definition);
    const mounted = folder?.uri.scheme === MOUNT_SCHEME ? folder.uri.authority : undefined;
    const name = sandbox ?? mounted ?? (await this.booter.sandboxFor(folder, 'task', notice));
    const info = await this.connected(name);
    const root = info?.root;
    const inside = (text: string, wholeWord?: boolean) =>
      folder?.uri.scheme === 'file' && root ? toSandboxPaths(text, folder.uri.fsPath, root, wholeWord) : text;
    const cwd = own.cwd ?? options?.cwd;
    const env = Object.entries({ ...options?.env, ...own.env });
    return {
      name,
      argv: args
        ? [command, ...args].map((word) => inside(word))
        : shellCommand(inside(command, false), info),
      cwd: cwd === undefined ? undefined : workspaceFolderPath(cwd, folder),
      env: Object.fromEntries(env.map(([variable, value]) => [variable, inside(value)])),
      timeoutSeconds,
    };
  }

  /** A sandbox tells where its workspace is, and which shell it has, only once it has been connected to. */
  private async connected(name: string): Promise<SandboxInfo | undefined> {
    const { call } = await this.connection.client();
    if (this.connection.sandbox(name)?.root === undefined) {
      await call.resume(name);
      await this.connection.refresh();
    }
    return this.connection.sandbox(name);
  }
}

function parseDefinition(definition: vscode.TaskDefinition) {
  const place = z.object({ cwd: z.string(), env: z.record(z.string(), z.string()) }).partial();
  const result = place
    .extend({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      sandbox: z.string().optional(),
      options: place.optional(),
      timeoutSeconds: z.number().positive().optional(),
    })
    .safeParse(definition);
  if (result.success) return result.data;
  throw new SandpiperError('usage', `Correct this task in tasks.json: ${firstIssue(result.error)}.`);
}

/** `${workspaceFolder}/src` is how a task usually spells it. */
function workspaceFolderPath(cwd: string, folder: vscode.WorkspaceFolder | undefined): string {
  const relative =
    folder && path.isAbsolute(cwd) ? path.relative(folder.uri.fsPath, cwd) : path.normalize(cwd);
  return relative
    .split(path.sep)
    .filter((name) => name !== '' && name !== '.')
    .join('/');
}
