// How the screen's commands are spelled.
import { type Command, Option } from 'commander';
import type { Invocation } from './invocation';
import type { ActFlags, ScreenFlags } from './screen';
import { SPELLINGS } from './screen-spellings';

export function addScreenCommands(
  program: Command,
  invocation: Invocation,
  finish: (code: number) => void,
): void {
  program
    .command('screen <name>')
    .description("start a sandbox's screen, so that its programs can open windows, or look at it")
    .option('--shot <file.png>', 'save a picture of it')
    .option('--size <WIDTHxHEIGHT>', 'give it this size (default: 1280x800)')
    .option('--install', 'install the packages that it needs, without asking')
    .option('--clipboard', 'print the text on its clipboard')
    .addOption(
      new Option('--stop', 'stop it, which closes its windows').conflicts([
        'shot',
        'size',
        'install',
        'clipboard',
        'json',
      ]),
    )
    .option('--json', 'print JSON')
    .action(async (name: string, flags: ScreenFlags) =>
      (await import('./screen')).screen(invocation, name, flags),
    );

  const spellings = [...SPELLINGS].map(([action, [usage]]) => `  '${action} ${usage}'`);
  program
    .command('act <name> <actions...>')
    .description("move, click and type on a sandbox's screen")
    .option('--shot <file.png>', 'save a picture afterwards')
    .option('--json', 'print JSON')
    .addHelpText('after', `\nEach action is one argument:\n${spellings.join('\n')}`)
    .action(async (name: string, actions: string[], flags: ActFlags) =>
      finish(await (await import('./screen')).act(invocation, name, actions, flags)),
    );
}
