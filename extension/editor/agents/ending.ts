// What follows an agent's run: its report, and the choice to look at its work, merge it or discard it.
import * as vscode from 'vscode';
import { describeWork, findWork, wayHome } from '../../client/agents/work';
import type { SandboxInfo } from '../../client/api';
import type { Commands } from '../commands/command';
import { pickSandbox } from '../commands/pick';
import { type Actions, inBackground, notify } from '../messages';
import { isUsable } from '../sandbox-state';
import type { ServiceConnection } from '../service-connection';
import { merge } from '../work/git';
import { windowKey } from '../workspace';

const run = (command: string, name: string) => vscode.commands.executeCommand(`sandpiper.${command}`, name);

export function reviewAgentCommands(connection: ServiceConnection): Commands {
  return {
    async reviewAgent(argument) {
      const suits = (sandbox: SandboxInfo) => isUsable(sandbox) && Boolean(sandbox.agent && sandbox.sync);
      const { name } = await pickSandbox(connection, argument, {
        purpose: "review an agent's work in",
        suits,
      });
      await offerChoices(connection, name, '');
    },
  };
}

/** An agent that this window started has ended once its terminal is gone from the service. */
export function offerChoicesWhenAgentsEnd(connection: ServiceConnection): vscode.Disposable {
  const working = new Set<string>();
  return connection.onDidChangeState(() => {
    for (const sandbox of connection.sandboxes) {
      const { identity, name, agent, terminals } = sandbox;
      if (terminals.some(({ runsProgram, owner }) => runsProgram && owner === windowKey()))
        working.add(identity);
      else if (working.delete(identity) && agent && isUsable(sandbox))
        inBackground(() => offerChoices(connection, name, `${agent.title} has ended. `));
    }
  });
}

async function offerChoices(connection: ServiceConnection, name: string, news: string): Promise<void> {
  const look = () =>
    connection.run(`Looking at the work in ${name}`, (call, task) => findWork(call, name, task));
  const work = await look();
  await run('showReport', name);

  async function bringHome(): Promise<void> {
    await (wayHome(work) === 'merge'
      ? merge(connection, name, { uncommitted: true })
      : run('acceptAll', name));
    const left = await look();
    if (!wayHome(left))
      notify('info', `${name} has ${describeWork(left)}.`, { 'Destroy…': () => run('destroy', name) });
  }
  function offer(): void {
    const actions: Actions = {};
    // A click closes the notification, and the choice is still open.
    if (work.pending.length > 0) actions['Show Changes'] = () => run('showChanges', name).then(offer);
    if (wayHome(work)) actions[wayHome(work) === 'merge' ? 'Merge' : 'Accept All'] = bringHome;
    actions['Discard…'] = () => run('destroy', name);
    notify('info', `${news}${name} has ${describeWork(work)}.`, actions);
  }
  offer();
}
