import * as vscode from 'vscode';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import { confirm, notify } from '../messages';
import type { ServiceConnection } from '../service-connection';

/** Wakes the sandbox and starts its screen, after offering to install what that needs. */
export async function startScreen(connection: ServiceConnection, name: string): Promise<void> {
  const start = (title: string, install: boolean) =>
    connection.run(title, (call, task) => call.startScreen(name, { install }, task));
  const { display, terminals = [] } = connection.sandbox(name) ?? {};
  let started = await start(`Opening the screen of ${name}`, false);
  if ('missing' in started && started.missing.installs) {
    const details = [started.missing.message, 'They are downloaded and installed in the sandbox only.'];
    if (!(await confirm(`Install a screen in ${name}?`, details, 'Install'))) throw cancelled();
    started = await start(`Installing a screen in ${name}`, true);
  }
  if ('missing' in started) throw new SandpiperError('unsupported', started.missing.message);

  if (display !== undefined) return;
  for (const note of started.notes) notify('warning', `The screen of ${name}: ${note}`);
  const older = terminals.length > 0 ? ' Terminals from before may have no DISPLAY.' : '';
  notify(
    'info',
    `Programs that you start in a new terminal of ${name} open their windows on its screen.${older}`,
    {
      'Open Terminal': () => vscode.commands.executeCommand('sandpiper.openTerminal', name),
    },
  );
}
