import { homedir } from 'node:os';
import * as vscode from 'vscode';
import type { SandboxInfo, ServiceCalls } from '../../client/api';
import { CONSENT_HEADINGS, describeCopied, describeRepositories } from '../../client/copy';
import { cancelled } from '../../sandbox/errors';
import { count } from '../../sandbox/text';
import { confirm, notify } from '../messages';
import { excerpt } from '../plain-text';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import type { Commands } from './command';
import { pickSandbox } from './pick';

type Request = Omit<Parameters<ServiceCalls['copy']>[0], 'agreed'>;

const PATH_HINT = 'relative to its workspace, or starting with / or ~';

export function copyCommands(connection: ServiceConnection): Commands {
  return {
    async copyFrom(argument) {
      const sandbox = await pickSandbox(connection, argument, { purpose: 'copy from', suits: isUsable });
      const source =
        pathOfRow(argument) ?? (await askForPath(`The file or folder in ${sandbox.name}, ${PATH_HINT}`, ''));
      const destination = await choose(sandbox, {
        title: 'The folder to copy it into',
        openLabel: 'Copy Here',
        canSelectFiles: false,
      });
      await copy(connection, { name: sandbox.name, from: 'sandbox', source, destination });
    },

    /** From the Explorer, its argument is the file. */
    async copyTo(argument) {
      const sandbox = await pickSandbox(connection, argument, { purpose: 'copy to', suits: isUsable });
      const isFile = argument instanceof vscode.Uri;
      // Only macOS has a dialog for both files and folders.
      const source = isFile
        ? argument.fsPath
        : await choose(sandbox, {
            title: 'What to copy',
            openLabel: 'Copy',
            canSelectFolders: process.platform === 'darwin',
          });
      const destination = await askForPath(`Where to put it in ${sandbox.name}, ${PATH_HINT}`, '/tmp');
      await copy(connection, { name: sandbox.name, from: 'local', source, destination });
    },
  };
}

function pathOfRow(node: unknown): string | undefined {
  return isNode(node) && (node.kind === 'folder' || node.kind === 'file') ? `./${node.path}` : undefined;
}

async function askForPath(prompt: string, value: string): Promise<string> {
  const typed = await vscode.window.showInputBox({ prompt, value, ignoreFocusOut: true });
  if (typed === undefined) throw cancelled();
  return typed || '.';
}

async function choose({ sync }: SandboxInfo, options: vscode.OpenDialogOptions): Promise<string> {
  const defaultUri = vscode.Uri.file(sync?.folder ?? homedir());
  const [chosen] =
    (await vscode.window.showOpenDialog({
      canSelectFiles: true,
      canSelectFolders: true,
      defaultUri,
      ...options,
    })) ?? [];
  if (!chosen) throw cancelled();
  return chosen.fsPath;
}

async function copy(connection: ServiceConnection, request: Request): Promise<void> {
  const attempt = (agreed?: string[]) =>
    connection.run(`Copying ${request.from === 'sandbox' ? 'from' : 'to'} ${request.name}`, (service, task) =>
      service.copy({ ...request, agreed }, task),
    );
  let result = await attempt();
  while (result.outcome === 'needs-consent') {
    const { replaces, risky } = result;
    const details = [
      ...(replaces.length > 0 ? [CONSENT_HEADINGS.replaces, ...excerpt(replaces)] : []),
      ...(risky.length > 0 ? [CONSENT_HEADINGS.risky, ...excerpt(risky)] : []),
    ];
    if (!(await confirm(`Copy to ${result.destination}?`, details, 'Copy Anyway'))) return;
    result = await attempt([...replaces, ...risky]);
  }
  const left = [...result.failed, ...result.skipped];
  const [first] = left;
  const place = request.from === 'local' ? `${result.destination} in ${request.name}` : result.destination;
  const sentences = [
    `${describeCopied(result, place)}.`,
    first && `Left out ${count(left.length, 'path')}: ${first.path} ${first.reason}.`,
    describeRepositories(result),
  ];
  notify(first ? 'warning' : 'info', sentences.filter(Boolean).join(' '));
}
