import * as vscode from 'vscode';
import type { SandboxInfo } from '../../client/api';
import type { ServiceConnection } from '../service-connection';
import { localUri, sandboxUri } from '../workspace';
import { commandTerminalOf } from './command-terminal';
import { findPaths, workspacePathOf, type PathMention } from './find-paths';
import { shellOf } from './terminals';

interface PathLink extends vscode.TerminalLink {
  uri: vscode.Uri;
  mention: PathMention;
}

/** A path in a sandbox's output opens the synced file, or else the sandbox's own. */
export class PathLinks implements vscode.TerminalLinkProvider<PathLink> {
  constructor(private readonly connection: ServiceConnection) {}

  async provideTerminalLinks({ terminal, line }: vscode.TerminalLinkContext): Promise<PathLink[]> {
    const shell = shellOf(terminal);
    const sandbox = this.connection.sandbox((shell ?? commandTerminalOf(terminal))?.sandbox ?? '');
    const root = sandbox?.root;
    if (!sandbox || root === undefined) return [];
    const reported = sandbox.terminals.find(({ id }) => id === shell?.info?.id)?.cwd;
    const cwd = reported?.startsWith('/') ? reported : root;

    const links = findPaths(line).map(async (mention): Promise<PathLink[]> => {
      for (const base of new Set([cwd, root])) {
        const path = workspacePathOf(mention.path, root, base);
        const uri = path === undefined ? undefined : await firstFile(placesOf(sandbox, path));
        if (!uri) continue;
        const tooltip = uri.scheme === 'file' ? 'Open the synced file' : "Open the sandbox's file";
        return [{ startIndex: mention.start, length: mention.length, tooltip, uri, mention }];
      }
      return [];
    });
    return (await Promise.all(links)).flat();
  }

  async handleTerminalLink({ uri, mention: { line, column = 1 } }: PathLink): Promise<void> {
    const start = line ? new vscode.Position(line - 1, Math.max(column - 1, 0)) : undefined;
    await vscode.commands.executeCommand('vscode.open', uri, {
      selection: start && new vscode.Range(start, start),
    });
  }
}

/** Hovering must not wake a sandbox. On Windows, a backslash in a name could lead out of the folder. */
function placesOf({ name, state, sync }: SandboxInfo, path: string): vscode.Uri[] {
  return [
    ...(sync && !path.includes('\\') ? [localUri(sync.folder, path)] : []),
    ...(state === 'running' ? [sandboxUri(name, path)] : []),
  ];
}

async function firstFile(uris: vscode.Uri[]): Promise<vscode.Uri | undefined> {
  for (const uri of uris) {
    const type = await vscode.workspace.fs.stat(uri).then(
      (stat) => stat.type,
      () => vscode.FileType.Unknown,
    );
    if (type & vscode.FileType.File) return uri;
  }
  return undefined;
}
