// `inspect` and `report`.
import type { Command } from 'commander';
import { EXIT } from './exit-codes';
import { withBootFlags, withCommandFlags } from './flags';
import type { InspectFlags } from './inspect';
import type { Invocation } from './invocation';
import { printInFull, printReport } from './report-text';

export function addReportCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  withCommandFlags(withBootFlags(program.command('inspect <argv...>')))
    .description('run a command in a new isolated sandbox, change nothing here, and say what it did')
    .usage('[options] -- <argv...>')
    .action(async (argv: string[], flags: InspectFlags) =>
      finish(
        await invocation.attentively(async () =>
          (await import('./inspect')).inspect(invocation, argv, flags),
        ),
      ),
    );
  program
    .command('report <name>')
    .description("say what a sandbox's code did, also once the sandbox is gone")
    .option('--full', 'every entry, with the diffs')
    .option('--json', 'print JSON')
    .action(async (name: string, flags: { full?: boolean; json?: boolean }) => {
      const report = await invocation.task((call, task) => call.report(name, {}, task));
      if (flags.json) invocation.console.json(report);
      else if (flags.full) await printInFull(invocation, report);
      else printReport(report);
      finish(EXIT.done);
    });
}
