import path from 'node:path';
import * as vscode from 'vscode';
import * as z from 'zod';
import type { ExecRequest } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';
import type { Booter } from '../booter';
import type { ServiceConnection } from '../service-connection';
import { currentFolder, MOUNT_SCHEME } from '../workspace';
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
    const { command, args, sandbox, cwd, env, timeoutSeconds } = parseDefinition(definition);
    const mounted = folder?.uri.scheme === MOUNT_SCHEME ? folder.uri.authority : undefined;
    return {
      name: sandbox ?? mounted ?? (await this.booter.sandboxFor(folder, 'task', notice)),
      argv: args ? [command, ...args] : ['sh', '-c', command],
      cwd: cwd === undefined ? undefined : workspaceFolderPath(cwd, folder),
      env,
      timeoutSeconds,
    };
  }
}

function parseDefinition(definition: vscode.TaskDefinition) {
  const result = z
    .object({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      sandbox: z.string().optional(),
      cwd: z.string().optional(),
      env: z.record(z.string(), z.string()).optional(),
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
