import * as vscode from 'vscode';
import type { SearchRequest } from '../../client/api';
import { hasCode, messageOf } from '../../sandbox/errors';
import { nameOf } from '../../sandbox/paths';
import { count } from '../../sandbox/text';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { inBackground } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { sandboxUri } from '../workspace';
import { pickCapable } from './capable';

/** Each search starts processes in the sandbox, so it waits for a pause in the typing. */
const TYPING_MS = 300;

type MatchRow = vscode.QuickPickItem & { path: string; line: number };

export function searchCommands(connection: ServiceConnection): Commands {
  return {
    async goToFile(argument) {
      const { name } = await pickCapable(connection, argument, 'search', 'go to a file in');
      const { items, truncated } = await connection.run(`Listing the files of ${name}`, (service, task) =>
        service.findFiles(name, task),
      );
      const rows = items.map((path) => ({
        label: plain(nameOf(path)),
        // The whole path, so that one that is typed matches.
        description: plain(path),
        path,
      }));
      const { path } = await pick(
        rows,
        `A file in ${name}${truncated ? `, of its first ${count(rows.length, 'file')}` : ''}`,
      );
      await vscode.commands.executeCommand('vscode.open', sandboxUri(name, path));
    },

    findInFiles: async (argument) =>
      findInFiles(connection, (await pickCapable(connection, argument, 'search', 'search')).name),
  };
}

function findInFiles(connection: ServiceConnection, name: string): void {
  const picker = vscode.window.createQuickPick<MatchRow>();
  const title = `Find in Files: ${name}`;
  let current = new AbortController();
  let timer: NodeJS.Timeout | undefined;

  const search = async (typed: string, signal: AbortSignal) => {
    try {
      const client = await connection.client();
      const { items, truncated } = await client.task({ signal }, (task) =>
        client.call.findText(name, requestFor(typed), task),
      );
      if (signal.aborted) return;
      picker.items = items.map(({ path, line, text }) => ({
        label: plain(text),
        description: plain(`${path}:${line}`),
        alwaysShow: true,
        path,
        line,
      }));
      picker.title = `${title}: ${truncated ? 'the first ' : ''}${count(items.length, 'line')}`;
    } catch (error) {
      if (signal.aborted || hasCode(error, 'cancelled')) return;
      picker.items = [];
      picker.title = plain(`${title}: ${messageOf(error)}`);
    }
    picker.busy = false;
  };
  const stop = () => {
    clearTimeout(timer);
    current.abort();
  };

  picker.title = title;
  picker.placeholder = 'Text, or /a regular expression/. A capital letter makes case matter.';
  picker.onDidChangeValue((typed) => {
    stop();
    const { signal } = (current = new AbortController());
    picker.busy = typed !== '';
    // Otherwise an early Enter would open a result of the last search.
    picker.items = [];
    picker.title = title;
    if (typed !== '') timer = setTimeout(() => void search(typed, signal), TYPING_MS);
  });
  picker.onDidAccept(() => {
    const [row] = picker.selectedItems;
    if (!row) return;
    const selection = new vscode.Range(Math.max(row.line - 1, 0), 0, Math.max(row.line - 1, 0), 0);
    picker.hide();
    inBackground(async () =>
      vscode.commands.executeCommand('vscode.open', sandboxUri(name, row.path), { selection }),
    );
  });
  picker.onDidHide(() => {
    stop();
    picker.dispose();
  });
  picker.show();
}

function requestFor(typed: string): SearchRequest {
  const pattern = /^\/(.+)\/$/.exec(typed)?.[1];
  const letters = pattern?.replace(/\\./g, '') ?? typed;
  return {
    text: pattern ?? typed,
    regex: pattern !== undefined,
    matchCase: letters !== letters.toLowerCase(),
  };
}
