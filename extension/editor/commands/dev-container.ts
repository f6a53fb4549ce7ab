// Booting from the folder's devcontainer.json or Dockerfile.
import * as vscode from 'vscode';
import { isDockerfile } from '../../client/dev-container/find';
import type { DevContainer } from '../../client/dev-container/model';
import { buildQuestion, readDevContainer } from '../../client/dev-container/read';
import { cancelled } from '../../sandbox/errors';
import { confirm, notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';

export function devContainerItem(file: string): vscode.QuickPickItem {
  return {
    label: isDockerfile(file) ? 'Dockerfile' : 'Dev container',
    description: plain(file),
    detail: isDockerfile(file)
      ? 'A container built from this file. You are asked before the build'
      : 'A container as this file describes it, without whatever would reach this computer',
    iconPath: new vscode.ThemeIcon('shield'),
  };
}

const spaced = (paragraphs: string[]) => paragraphs.flatMap((text) => ['', text]).slice(1);

/** Shows what is left out, and asks before a build. */
export async function agreeToDevContainer(folder: string, file: string): Promise<DevContainer> {
  const { devContainer, notes } = readDevContainer(folder, file);
  const { source } = devContainer;
  if ('image' in source) {
    if (notes.length === 0 || (await confirm(`Boot ${source.image}?`, spaced(notes), 'Boot')))
      return devContainer;
  } else {
    const [question, risk] = buildQuestion(source);
    if (await confirm(question, spaced([risk, ...notes]), 'Build')) return devContainer;
  }
  throw cancelled();
}

export async function setUpDevContainer(connection: ServiceConnection, name: string): Promise<void> {
  const { notes, failure } = await connection.run(`Setting up ${name}`, (service, task) =>
    service.setUpDevContainer(name, task),
  );
  const showLog = { 'Show Log': () => vscode.commands.executeCommand('sandpiper.showLog', name) };
  if (notes.length > 0) notify('info', notes.join(' '), showLog);
  if (failure)
    notify('warning', failure, { ...showLog, 'Try Again': () => setUpDevContainer(connection, name) });
}
