import { Command } from 'commander';
import { withBootFlags, withCommandFlags } from '../flags';
import type { Invocation } from '../invocation';
import type { AgentFlags } from './start';

/** An agent's sandbox is always new, isolated and in review mode, and it has a terminal if the user has. */
const NOT_FOR_AGENTS = /^--(sync-mode|no-watch|devcontainer|dockerfile|allow-build|adopt|cwd|tty)$/;

const OWN_DESCRIPTIONS: Record<string, string> = {
  '--provider': 'where it runs (default: the fastest isolated one)',
  '--name': 'goes on in the sandbox of this name, if there is one',
  '--env': 'a variable that it may read; a name alone takes its value here',
  '--sync': 'the folder to work on (default: the current one)',
};

export function addAgentCommand(program: Command, invocation: Invocation, finish: (code: number) => void) {
  const command = program
    .command('agent [preset] [argv...]')
    .usage('[preset] [options] [-- <argv...>]')
    .description('give a coding agent a sandbox of its own; alone, list the presets')
    .option('--update', 'install the agent anew, and not from its template');
  for (const option of withCommandFlags(withBootFlags(new Command())).options) {
    const { long = '' } = option;
    option.description = OWN_DESCRIPTIONS[long] ?? option.description;
    if (!NOT_FOR_AGENTS.test(long)) command.addOption(option);
  }
  command.action(async (_preset, _argv, flags: AgentFlags) => {
    // commander drops the "--", which tells `agent claude` from `agent -- claude`.
    const dashes = process.argv.indexOf('--');
    const hasPreset = dashes < 0 || command.args.length >= process.argv.length - dashes;
    const [id, argv] = hasPreset ? [command.args[0], command.args.slice(1)] : [undefined, command.args];
    // Its schemas would slow the start of every other command.
    const { listPresets, startAgent } = await import('./start');
    if (command.args.length === 0) return listPresets(invocation);
    finish(await invocation.attentively(() => startAgent(invocation, id, argv, flags)));
  });
}
