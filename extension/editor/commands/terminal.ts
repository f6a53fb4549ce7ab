import * as vscode from 'vscode';
import type { TerminalInfo } from '../../client/api';
import { cancelled } from '../../sandbox/errors';
import { SIGNAL_NAMES, type SignalName } from '../../sandbox/process';
import { notify } from '../messages';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { terminalTitle } from '../terminal/shell-terminal';
import { shellOf, type Terminals } from '../terminal/terminals';
import { isNode } from '../tree/nodes';
import type { Commands } from './command';
import { pick, pickSandbox } from './pick';

const SIGNAL_TEXTS: Record<SignalName, string> = {
  SIGINT: 'Interrupt, as Ctrl-C does',
  SIGTERM: 'Ask it to end',
  SIGKILL: 'End it at once',
  SIGHUP: 'Hang up',
  SIGQUIT: 'Quit, as Ctrl-\\ does',
  SIGTSTP: 'Suspend, as Ctrl-Z does',
  SIGSTOP: 'Suspend it at once',
  SIGCONT: 'Continue',
};

export function terminalCommands(connection: ServiceConnection, terminals: Terminals): Commands {
  async function pickTerminal(args: unknown[]): Promise<TerminalInfo> {
    const [node] = args;
    if (isNode(node) && node.kind === 'terminal') return node.terminal;
    // A click on a row that is being redrawn passes undefined, and may have meant any terminal.
    const isRowLost = args.length > 0 && node === undefined;
    const active = shellOf(vscode.window.activeTerminal)?.info;
    if (active && !isRowLost) return active;
    const items = connection.sandboxes.flatMap(({ name, terminals }) =>
      terminals.map((terminal) => ({ label: terminalTitle(name, terminal.number), terminal })),
    );
    if (items.length > 0) return (await pick(items, 'The terminal')).terminal;
    notify('info', 'No sandbox has a terminal.');
    throw cancelled();
  }

  return {
    async openTerminal(argument) {
      await connection.client();
      if (argument === undefined && connection.sandboxes.length === 0)
        return vscode.commands.executeCommand('sandpiper.boot');
      await terminals.open(
        (await pickSandbox(connection, argument, { purpose: 'open a terminal in', suits: isUsable })).name,
      );
    },

    async showTerminal(node) {
      if (isNode(node) && node.kind === 'terminal') await terminals.show(node.sandbox.name, node.terminal);
    },

    closeTerminal: async (...args) => terminals.end((await pickTerminal(args)).id),

    async sendSignal(...args) {
      const { id } = await pickTerminal(args);
      const items = SIGNAL_NAMES.map((label) => ({ label, description: SIGNAL_TEXTS[label] }));
      const { label } =
        items.find((item) => item.label === args[0]) ??
        (await pick(items, "The signal for the terminal's foreground program"));
      await (await connection.client()).call.signalTerminal(id, label);
    },
  };
}
