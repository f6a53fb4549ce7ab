import type { Command } from 'commander';
import { requireSandbox } from '../client/find-sandbox';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { commandAdder } from './subcommand';
import { reportSync } from './sync';

export function addCheckpointCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  const { console } = invocation;
  const command = commandAdder(program);

  command('checkpoint <name> <label>', 'save the whole machine')
    .option('--remove', 'delete that checkpoint instead')
    .action(async (name: string, label: string, flags: { remove?: boolean }) => {
      await invocation.task((call, task) =>
        flags.remove ? call.removeCheckpoint(name, label) : call.checkpoint(name, label, task),
      );
      console.print(`${flags.remove ? 'Removed' : 'Saved'} checkpoint "${label}" of ${name}`);
    });
  command('checkpoints <name>', "list a sandbox's checkpoints").action(async (name: string) => {
    const sandbox = await requireSandbox((await invocation.service()).call, name);
    console.table(
      sandbox.checkpoints.map(({ label, createdAt }) => [new Date(createdAt).toISOString(), label]),
    );
  });
  command('rollback <name> <label>', 'return to a checkpoint; the local folder stays as it is').action(
    async (name: string, label: string) => {
      const report = await invocation.task((call, task) => call.rollback(name, label, task));
      console.print(`Rolled ${name} back to "${label}"`);
      finish(report ? reportSync(console, name, report) : EXIT.done);
    },
  );
  command('fork <name> <new>', 'copy the whole machine into a sandbox with no synced folder')
    .option('--from <label>', 'copy this checkpoint instead of the present')
    .action(async (name: string, copy: string, flags: { from?: string }) => {
      await invocation.task((call, task) => call.fork(name, copy, flags.from, task));
      console.print(`Created ${copy}`);
    });
}
