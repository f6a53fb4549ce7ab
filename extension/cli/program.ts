import { Command, Option } from 'commander';
import type { ProviderOptions } from '../sandbox/provider';
import type { Side } from '../sandbox/sync';
import { acceptPatch } from './accept-patch';
import { addAgentCommand } from './agent/command';
import type { BootFlags } from './boot';
import { addCheckpointCommands } from './checkpoints';
import { addCompletionCommands } from './completion/command';
import type { ConfigFlags } from './config';
import { copy, type CopyFlags } from './copy';
import { destroyCommand, type DestroyFlags } from './destroy';
import { showDiff } from './diff';
import { exec, type ExecFlags } from './exec';
import { providerOption, repeated, withBootFlags, withCommandFlags, withVariableFlags } from './flags';
import { addGitCommands } from './git';
import { addHelp } from './help';
import { addHistoryCommands } from './history';
import type { Invocation } from './invocation';
import { dismiss, list } from './list';
import type { McpFlags } from './mcp/command';
import { addNetworkCommands } from './network';
import { addPortCommands, portOption } from './ports';
import { prune } from './prune';
import { addReportCommands } from './report';
import type { RunFlags } from './run';
import { addScreenCommands } from './screen-commands';
import { addSearchCommand } from './search';
import { serviceStatus, stopService } from './service';
import { shell } from './shell';
import { commandAdder } from './subcommand';
import { changes, decide, exportFiles, sync, type SyncFlags } from './sync';
import { addTemplateCommands } from './templates';
import type { VariableFlags } from './variables';

type JsonFlag = { json?: boolean };

/**
 * Every command and its spelling. An action gives its exit code to `finish`. One that needs schemas is imported when it
 * runs, since building them would slow the start of every other.
 */
export function createProgram(
  invocation: Invocation,
  version: string,
  finish: (code: number) => void,
): Command {
  const program = new Command('sandpiper')
    .description('Run code in a sandbox, with your folder synced both ways.')
    .version(version)
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  const command = commandAdder(program);
  const does =
    <Args extends unknown[]>(action: (invocation: Invocation, ...args: Args) => Promise<number>) =>
    async (...args: Args) =>
      finish(await action(invocation, ...args));
  const json = () => new Option('--json', 'print JSON');

  withVariableFlags(withBootFlags(command('boot', 'start a sandbox, and wait for its first sync')))
    .addOption(portOption())
    .action(does(async (it, flags: BootFlags & VariableFlags) => (await import('./boot')).boot(it, flags)));
  withCommandFlags(withBootFlags(command('run <argv...>', 'run one command on this folder in a new sandbox')))
    .usage('[options] -- <argv...>')
    .addOption(portOption())
    .option('--keep <glob>', 'bring back this ignored output too', repeated)
    .action(
      does((it, argv: string[], flags: RunFlags) =>
        it.attentively(async () => (await import('./run')).run(it, argv, flags)),
      ),
    );
  addAgentCommand(program, invocation, finish);
  addReportCommands(program, invocation, finish);
  command('ls', 'list the sandboxes').addOption(json()).action(does<[JsonFlag]>(list));
  withCommandFlags(command('exec <name> <argv...>', 'run a command in a sandbox'))
    .usage('<name> [options] -- <argv...>')
    .action(does<[string, string[], ExecFlags]>(exec));
  withVariableFlags(command('shell <name>', 'open a terminal in a sandbox')).action(
    does((it, name: string, flags: VariableFlags) => it.attentively(() => shell(it, name, flags))),
  );

  command('sync <name>', 'run one full pass, and wait for it')
    .addOption(json())
    .addOption(
      new Option('--accept-deletions', 'end a halt by deleting the local files too').conflicts('restore'),
    )
    .option('--restore', 'end a halt by copying the files to the sandbox again')
    .action(does<[string, SyncFlags]>(sync));
  command('changes <name>', 'list held changes and conflicts')
    .addOption(json())
    .action(does<[string, JsonFlag]>(changes));
  command(
    'diff <name> [paths...]',
    'show held changes and conflicts, as a patch unless on a terminal',
  ).action(does<[string, string[]]>(showDiff));
  command('accept <name> [paths...]', 'take held changes')
    .option('-p, --patch', 'show each one, and ask')
    .action(
      does((it, name: string, paths: string[], { patch }: { patch?: boolean }) =>
        patch ? acceptPatch(it, name, paths) : decide(it, name, 'sandbox', paths),
      ),
    );
  command('reject <name> [paths...]', 'discard held changes').action(
    does((it, name: string, paths: string[]) => decide(it, name, 'local', paths)),
  );
  command('resolve <name> <path>', 'settle a conflict')
    .addOption(
      new Option('--keep <side>', 'whose version stays').choices(['local', 'sandbox']).makeOptionMandatory(),
    )
    .action(
      does((it, name: string, path: string, flags: { keep: Side }) => decide(it, name, flags.keep, [path])),
    );
  addHistoryCommands(program, invocation, finish);
  command('export <name> <dir> [paths...]', 'copy files out into a new folder, ignored ones too').action(
    does<[string, string, string[]]>(exportFiles),
  );

  command('cp <source> <destination>', 'copy a file or a folder to or from NAME:PATH')
    .option('-f, --force', 'do not ask before replacing files, or adding hidden ones')
    .action(does<[string, string, CopyFlags]>(copy));

  command('pause <name>', "free a sandbox's CPU and, but for a container, its memory").action(
    async (name: string) => {
      await invocation.task((call, task) => call.pause(name, task));
      invocation.console.print(`Paused ${name}`);
    },
  );
  command('resume <name>', 'bring a paused or stopped sandbox back')
    .addOption(providerOption())
    .action(async (name: string, flags: { option?: ProviderOptions }) => {
      await invocation.task((call, task) => call.resume(name, flags.option, task));
      invocation.console.print(`Resumed ${name}`);
    });
  command('destroy [name]', 'delete a sandbox')
    .option('--all', 'every sandbox, one after the other')
    .option('-y, --yes', 'do not ask, but still refuse to lose work')
    .option('--save <dir>', 'first copy whatever would be lost into this new folder')
    .option('--force', 'discard whatever would be lost')
    .option('--delete-adopted', 'delete an adopted sandbox instead of detaching from it')
    .action(does<[string | undefined, DestroyFlags]>(destroyCommand));
  command('prune', 'free the disk space that nothing needs')
    .addOption(json())
    .action(does<[JsonFlag]>(prune));
  command('dismiss <name>', 'stop trying to delete a sandbox that is out of reach').action(
    does<[string]>(dismiss),
  );

  addNetworkCommands(program, invocation);
  addPortCommands(program, invocation);
  addCheckpointCommands(program, invocation, finish);
  addGitCommands(program, invocation, finish);
  addSearchCommand(program, invocation);
  addTemplateCommands(program, invocation);
  addScreenCommands(program, invocation, finish);
  command('mcp', 'serve the Model Context Protocol on stdio, for an agent in this folder')
    .option('--sandbox <name>', 'let the agent use this sandbox too', repeated)
    .option('--provider <id>', 'what the agent boots, or auto (default: v86)')
    .option('--never <id>', 'a provider that auto must not pick', repeated)
    .option('--allow <host>', 'let what the agent boots reach this host, or a preset such as npm', repeated)
    .action(does(async (it, flags: McpFlags) => (await import('./mcp/command')).mcp(it, version, flags)));

  command('doctor', 'say which providers work here, and the remedy for the others')
    .addOption(json())
    .action(does(async (it, flags: JsonFlag) => (await import('./doctor')).doctor(it, flags)));
  command('config [key] [value]', 'show or set your defaults: provider, or an option such as container.image')
    .option('--unset', 'forget that default')
    .addOption(json())
    .action(
      does(async (it, key: string | undefined, value: string | undefined, flags: ConfigFlags) =>
        (await import('./config')).config(it, key, value, flags),
      ),
    );
  command('log [name]', "print a sandbox's log, or the service's").action(async (name?: string) => {
    const log = await (await invocation.service()).call.log(name);
    for (const line of log.split('\n')) invocation.console.print(line);
  });
  command('diagnostics', 'print versions, capabilities and recent logs, without secrets').action(async () => {
    const text = await (await invocation.service()).call.diagnostics();
    for (const line of text.split('\n')) invocation.console.print(line);
  });
  const serviceCommand = commandAdder(command('service', 'look at the background service, or stop it'));
  serviceCommand('status', 'say whether it runs').addOption(json()).action(does<[JsonFlag]>(serviceStatus));
  serviceCommand('stop', 'put the sandboxes away, and exit').action(does(stopService));
  addCompletionCommands(program, invocation);
  addHelp(program);
  return program;
}
