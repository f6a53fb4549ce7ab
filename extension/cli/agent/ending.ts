// What follows an agent's run: its report, and the choice to look at its work, merge it or discard it.
import { describeWork, findWork, isAllHome, wayHome, type Work } from '../../client/agents/work';
import type { BootResult } from '../../client/api';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import { reportLosses } from '../destroy';
import { showDiff } from '../diff';
import { EXIT } from '../exit-codes';
import { merge } from '../git';
import type { Invocation } from '../invocation';
import { printReport } from '../report-text';
import { decide } from '../sync';

/** After a Ctrl-C, the user still learns what became of the sandbox. */
const REGARDLESS = { cancellable: false };

export class Ending {
  private readonly name: string;

  constructor(
    private readonly invocation: Invocation,
    private readonly sandbox: BootResult,
    /** The command that goes on in this sandbox. */
    private readonly again: string,
  ) {
    this.name = sandbox.name;
  }

  /** Returns an exit code. Whatever fails, the sandbox is kept. */
  async run(): Promise<number> {
    const { invocation, name, sandbox } = this;
    const { console } = invocation;
    try {
      const { identity } = sandbox;
      const report = await invocation.task((call, task) => call.report(name, { identity }, task), REGARDLESS);
      console.note('');
      printReport(report, process.stderr);
      console.note('');
      const work = await this.findWork();
      if (console.canAsk) return await this.offerChoices(work);
      return isAllHome(work) && sandbox.outcome === 'created' ? await this.destroy(work) : this.keep(work);
    } catch (error) {
      if (hasCode(error, 'not-found')) throw error;
      console.warn(`${name} is kept: ${messageOf(error)}`);
      return EXIT.failed;
    }
  }

  private async offerChoices(first: Work): Promise<number> {
    const { invocation, name } = this;
    for (let work = first; ;) {
      // Enter takes the first, and a letter the first that starts with it.
      const choices = [work.pending.length > 0 ? 'diff' : [], 'keep', wayHome(work) ?? [], 'discard'].flat();
      const choice = await invocation.console.choose({
        message: `${name} has ${describeWork(work)}.`,
        choices,
      });
      if (choice === undefined || choice === 'keep') return this.keep(work);
      if (choice === 'diff') await showDiff(invocation, name);
      else if (choice === 'discard') {
        if (await this.confirmDiscard(work)) return this.destroy(work);
      } else {
        const code = await this.bringHome(work);
        work = await this.findWork();
        if (code === EXIT.decision) return this.keep(work, code);
        if (code === EXIT.done && isAllHome(work)) return this.destroy(work);
      }
    }
  }

  /** If the user's own work is in the way, they can commit it in another terminal, and choose again. */
  private async bringHome(work: Work): Promise<number> {
    const { invocation, name } = this;
    try {
      return await (wayHome(work) === 'merge'
        ? merge(invocation, name, { uncommitted: true })
        : decide(invocation, name, 'sandbox', []));
    } catch (error) {
      if (hasCode(error, 'cancelled')) throw error;
      invocation.console.warn(messageOf(error));
      return EXIT.failed;
    }
  }

  private findWork(): Promise<Work> {
    return this.invocation.task((call, task) => findWork(call, this.name, task), REGARDLESS);
  }

  private async confirmDiscard(work: Work): Promise<boolean> {
    if (isAllHome(work)) return true;
    const { console } = this.invocation;
    reportLosses(console, this.name, work.losses);
    return console.confirm(`Destroy ${this.name}, and discard all that?`);
  }

  private async destroy({ identity, losses }: Work): Promise<number> {
    const { invocation, name } = this;
    const request = { identity, accepted: losses };
    const result = await invocation.task((call, task) => call.destroy(name, request, task), REGARDLESS);
    if (result.outcome === 'would-lose')
      throw new SandpiperError('refused', `There is more to lose now. See "sandpiper destroy ${name}".`);
    const ignored = losses.find(({ kind }) => kind === 'ignored')?.items ?? [];
    invocation.console.list('Ignored output was dropped:', ignored);
    invocation.console.note(`Destroyed ${name}.`);
    return EXIT.done;
  }

  private keep(work: Work, code: number = EXIT.done): number {
    const { name } = this;
    const way = wayHome(work);
    this.invocation.console.list(`${name} is kept, and has ${describeWork(work)}. You can run:`, [
      ...(work.pending.length > 0 ? [`sandpiper diff ${name}`] : []),
      ...(way ? [`sandpiper ${way} ${name}${way === 'merge' ? ' --uncommitted' : ''}`] : []),
      this.again,
      `sandpiper destroy ${name}`,
    ]);
    return code;
  }
}
