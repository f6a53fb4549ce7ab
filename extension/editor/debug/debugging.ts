import path from 'node:path';
import * as vscode from 'vscode';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import type { Booter } from '../booter';
import type { Commands } from '../commands/command';
import { reportError } from '../messages';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';
import { currentFolder } from '../workspace';
import { debugpyAdapter } from './adapter/python';
import { AdapterSession } from './adapter/session';
import { parseLaunch, runtimeOfFile } from './launch';
import { NodeSession } from './node/session';
import { explain, type Session } from './session';
import { prepareTarget } from './target';

const TYPE = 'sandpiper';
/** Systems give a port from here on to a program that asks for any, as debuggers do. */
const FIRST_EPHEMERAL_PORT = 32768;

/** The launch type `sandpiper`, and the command that debugs a file without a configuration. */
export class Debugging extends Owner {
  /** By VS Code's id, which a restart keeps. */
  private readonly sessions = new Map<string, Session>();

  readonly commands: Commands = {
    debugFile: async (argument) => {
      const file = argument instanceof vscode.Uri ? argument : vscode.window.activeTextEditor?.document.uri;
      const configuration = configurationFor(file);
      await vscode.debug.startDebugging(file && vscode.workspace.getWorkspaceFolder(file), configuration);
    },
  };

  constructor(
    private readonly connection: ServiceConnection,
    private readonly booter: Booter,
  ) {
    super();
    this.own(vscode.debug.registerDebugConfigurationProvider(TYPE, { resolveDebugConfiguration }));
    const createDebugAdapterDescriptor = async (session: vscode.DebugSession) => {
      try {
        return new vscode.DebugAdapterInlineImplementation(await this.create(session));
      } catch (error) {
        throw hasCode(error, 'cancelled') ? new vscode.CancellationError() : new Error(explain(error));
      }
    };
    this.own(vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, { createDebugAdapterDescriptor }));
    this.own(vscode.debug.onDidStartDebugSession(nameAfterProcess));
  }

  /** Whether the port may well be a debugger's own, which is nothing to open in a browser. */
  mayUsePort(sandbox: string, port: number): boolean {
    const sessions = [...this.sessions.values()];
    return (
      port >= FIRST_EPHEMERAL_PORT &&
      sessions.some(({ target, hasBegun }) => hasBegun && target.name === sandbox)
    );
  }

  private async create(owner: vscode.DebugSession): Promise<Session> {
    const given = parseLaunch(owner.configuration);
    // The last run may still hold a port that this one needs.
    await this.sessions.get(owner.id)?.end();
    const folder = owner.workspaceFolder ?? currentFolder();
    const target = await prepareTarget(this.connection, this.booter, folder, given.sandbox);
    const launch = { ...target.paths.toSandbox(given), name: given.name };
    const forget = () => void this.sessions.delete(owner.id);
    const session =
      launch.runtime === 'node'
        ? new NodeSession(target, launch, owner, forget)
        : new AdapterSession(
            target,
            launch,
            launch.adapter ? { argv: launch.adapter } : await debugpyAdapter(target, launch),
            forget,
          );
    this.sessions.set(owner.id, session);
    return session;
  }
}

/** VS Code's Node debugger would call each one "Remote Process". */
function nameAfterProcess(session: vscode.DebugSession): void {
  const attachment = session.parentSession;
  if (attachment?.parentSession?.type === TYPE) session.name = attachment.name;
}

/** F5 without a launch.json gives an empty configuration. */
function resolveDebugConfiguration(_folder: unknown, given: vscode.DebugConfiguration) {
  try {
    const file = vscode.window.activeTextEditor?.document.uri;
    const configuration = given.request ? given : { ...given, ...configurationFor(file) };
    // The Debug Console would cover the program's terminal.
    return given.adapter ? configuration : { internalConsoleOptions: 'neverOpen', ...configuration };
  } catch (error) {
    return void reportError(error);
  }
}

function configurationFor(file: vscode.Uri | undefined): vscode.DebugConfiguration {
  if (file?.scheme !== 'file' || !vscode.workspace.getWorkspaceFolder(file) || !runtimeOfFile(file.path)) {
    throw new SandpiperError(
      'usage',
      'Open a Node or Python file of this folder first. For other programs, add a Sandpiper configuration to launch.json.',
    );
  }
  if (file.fsPath.includes('${'))
    throw new SandpiperError(
      'refused',
      'This file\'s path holds "${", which VS Code would expand. Rename it.',
    );
  return { type: TYPE, request: 'launch', name: path.basename(file.fsPath), program: file.fsPath };
}
