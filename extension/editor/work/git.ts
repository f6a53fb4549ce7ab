import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import type { MergeRequest } from '../../client/api';
import { describeFetched, describeMerge, notesOnHistory, type HeldMerge } from '../../client/git';
import { listedBriefly } from '../../sandbox/text';
import type { Commands } from '../commands/command';
import { notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { pickCapable } from './capable';

export function gitCommands(connection: ServiceConnection): Commands {
  return {
    async sendHistory(argument) {
      const { name } = await pickCapable(connection, argument, 'git', 'send the git history to');
      const sent = await connection.run(`Sending the history to ${name}`, (service, task) =>
        service.sendHistory(name, task),
      );
      const summary = `${name} has the history of ${sent.branch}, with every file that was ever committed to it.`;
      notify(sent.secrets?.length ? 'warning' : 'info', [summary, ...notesOnHistory(name, sent)].join(' '));
    },

    async fetchCommits(argument) {
      const { name } = await pickCapable(connection, argument, 'git', 'fetch commits from');
      const fetched = await connection.run(`Fetching commits from ${name}`, (service, task) =>
        service.fetchCommits(name, task),
      );
      if (fetched) notify('info', `${describeFetched(fetched)}.`, { Merge: () => merge(connection, name) });
      else notify('info', `${name} has no new commits.`);
    },

    async mergeCommits(argument) {
      const { name } = await pickCapable(connection, argument, 'git', 'merge commits from');
      await merge(connection, name);
    },
  };
}

export async function merge(
  connection: ServiceConnection,
  name: string,
  request: MergeRequest = {},
): Promise<void> {
  const result = await connection.run(`Merging the commits of ${name}`, (service, task) =>
    service.mergeCommits(name, request, task),
  );
  if (result.outcome === 'held') return review(connection, name, request, result);
  if (result.outcome === 'other-branch') {
    const chosen = await vscode.window.showQuickPick(
      result.branches.map((branch) => ({ label: plain(branch), branch })),
      { placeHolder: `The branch of ${name} to merge. The one that it has checked out has nothing new.` },
    );
    return chosen && merge(connection, name, { branch: chosen.branch });
  }
  const message = describeMerge(name, result).join(' ');
  if (result.outcome !== 'conflict') return notify('info', message);
  notify('warning', message, {
    'Open Source Control': () => vscode.commands.executeCommand('workbench.view.scm'),
  });
}

/** Not a dialog, which would keep the user from scrolling the diff. */
async function review(
  connection: ServiceConnection,
  name: string,
  { branch }: MergeRequest,
  { commit, held, diff, wholeDiff }: HeldMerge,
): Promise<void> {
  const uri = vscode.Uri.from({
    scheme: 'sandpiper-merge',
    path: `/Held changes of ${name}.diff`,
    query: randomUUID(),
  });
  const content = wholeDiff ? `${diff}\n\nThe diff goes on. "${wholeDiff}" shows all of it.` : diff;
  const provider = vscode.workspace.registerTextDocumentContentProvider(uri.scheme, {
    provideTextDocumentContent: ({ query }) => (query === uri.query ? content : undefined),
  });
  try {
    await vscode.window.showTextDocument(uri);
  } finally {
    provider.dispose();
  }
  const paths = listedBriefly(held.map(({ path }) => path));
  notify('warning', `Nothing is merged yet: the changes of ${name} to ${paths} wait for your review.`, {
    'Merge All': () => merge(connection, name, { branch, accept: commit }),
    'Merge Without Them': () => merge(connection, name, { branch, withoutHeld: true }),
  });
}
