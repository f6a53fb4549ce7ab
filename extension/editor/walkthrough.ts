import * as vscode from 'vscode';
import type { ServiceConnection } from './service-connection';
import { shellOf } from './terminal/terminals';
import { belongsToWindow } from './workspace';

/** Ticks the walkthrough's steps when they have happened. A command's own event would also come on a cancel. */
export function tickWalkthrough(connection: ServiceConnection): vscode.Disposable {
  // VS Code heeds only a change of the key, and only once the walkthrough has been loaded.
  const tick = (step: string) => {
    for (const value of [false, true])
      void vscode.commands.executeCommand('setContext', `sandpiper.${step}`, value);
  };
  const seen = new Set<string>();
  return vscode.Disposable.from(
    connection.onDidChangeState(() => {
      const running = connection.sandboxes.filter((one) => one.state === 'running' && belongsToWindow(one));
      if (running.some(({ identity }) => !seen.has(identity))) tick('hasBooted');
      for (const { identity } of running) seen.add(identity);
      const isGone = (identity: string) => !connection.sandboxes.some((one) => one.identity === identity);
      for (const identity of connection.connected ? [...seen].filter(isGone) : []) {
        seen.delete(identity);
        tick('hasDestroyed');
      }
    }),
    vscode.window.onDidEndTerminalShellExecution(
      ({ terminal }) => shellOf(terminal) && tick('hasRunCommand'),
    ),
  );
}
