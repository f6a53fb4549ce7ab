// The commands for real work in a sandbox: its ports, checkpoints, git and search.
import { Argument, type Command } from 'commander';
import { requireSandbox } from '../client/find-sandbox';
import { EXIT } from './exit-codes';
import { addGitCommands } from './git';
import type { Invocation } from './invocation';
import { portNumber } from './ports';
import { reportSync } from './sync';

export function addWorkCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  const { console } = invocation;
  const command = (usage: string, summary: string) => program.command(usage).description(summary);
  const service = async () => (await invocation.service()).call;

  command('ports <name>', 'list the ports that are listened on or forwarded')
    .option('--json', 'print JSON')
    .action(async (name: string, flags: { json?: boolean }) => {
      const ports = await (await service()).ports(name);
      if (flags.json) console.json(ports);
      else if (ports.length === 0) console.print('No ports');
      else
        console.table(
          ports.map(({ port, listening, url = '' }) => [`${port}`, listening ? 'listening' : 'closed', url]),
        );
    });
  command('forward <name>', "print an address for one of the sandbox's ports")
    .addArgument(new Argument('<port>').argParser(portNumber))
    .option('--stop', 'stop forwarding it')
    .action(async (name: string, port: number, flags: { stop?: boolean }) => {
      if (flags.stop) return (await service()).closePort(name, port);
      const { url, audience } = await (await service()).forwardPort(name, port);
      console.print(url);
      console.note(audience);
    });

  command('checkpoint <name> <label>', 'save the whole machine')
    .option('--remove', 'delete that checkpoint instead')
    .action(async (name: string, label: string, flags: { remove?: boolean }) => {
      await invocation.task((call, task) =>
        flags.remove ? call.removeCheckpoint(name, label) : call.checkpoint(name, label, task),
      );
      console.print(`${flags.remove ? 'Removed' : 'Saved'} checkpoint "${label}" of ${name}`);
    });
  command('checkpoints <name>', "list a sandbox's checkpoints").action(async (name: string) => {
    const sandbox = await requireSandbox(await service(), name);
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

  addGitCommands(program, invocation, finish);

  command('search <name> [text]', "find text in the sandbox's files or, without any, list them")
    .option('--regex', 'the text is an extended regular expression')
    .option('--match-case', 'tell upper from lower case')
    .action(
      async (name: string, text: string | undefined, flags: { regex?: boolean; matchCase?: boolean }) => {
        const { items, truncated } = await invocation.task(async (call, task) => {
          if (text === undefined) return call.findFiles(name, task);
          const found = await call.findText(name, { ...flags, text }, task);
          return {
            ...found,
            items: found.items.map((match) => `${match.path}:${match.line}: ${match.text}`),
          };
        });
        for (const item of items) console.print(item);
        if (truncated) console.warn(`Only the first ${items.length} are shown.`);
      },
    );
}
