// Ticks the walkthrough's steps when they have happened. A command's own event would also come on a cancel.
import type * as vscode from 'vscode';
import type { ServiceConnection } from './service-connection';
import { belongsToWindow, setContext } from './workspace';

export function tickStep(step: 'hasBooted' | 'hasRunCommand' | 'hasDestroyed'): void {
  // VS Code loads walkthroughs late, and never ticks a step whose key is already true by then.
  for (const value of [true, false]) void setContext(step, value);
}

export function tickLifecycleSteps(connection: ServiceConnection): vscode.Disposable {
  const seen = new Set<string>();
  return connection.onDidChangeState(() => {
    const running = connection.sandboxes.filter((one) => one.state === 'running' && belongsToWindow(one));
    if (running.some(({ identity }) => !seen.has(identity))) tickStep('hasBooted');
    for (const { identity } of running) seen.add(identity);
    const isGone = (identity: string) => !connection.sandboxes.some((one) => one.identity === identity);
    for (const identity of connection.connected ? [...seen].filter(isGone) : []) {
      seen.delete(identity);
      tickStep('hasDestroyed');
    }
  });
}
