import { Argument, type Command } from 'commander';
import type { Invocation } from '../invocation';
import { candidatesFor } from './candidates';
import { SHELLS } from './scripts';

export function addCompletionCommands(program: Command, invocation: Invocation): void {
  const howToLoad = () => Object.values(SHELLS).map(({ file, line }) => `  ${file}\n    ${line}`);
  program
    .command('completion')
    .description('print a script that makes Tab complete commands and names')
    .addArgument(new Argument('<shell>').choices(Object.keys(SHELLS)))
    .addHelpText('after', () => `\nAdd the line to your shell's file:\n${howToLoad().join('\n')}`)
    .action((shell: keyof typeof SHELLS) => void process.stdout.write(SHELLS[shell].script));
  program.command('__complete', { hidden: true }).action(async () => {
    invocation.console.canAsk = false;
    const candidates = await candidatesFor(invocation, program, process.env.SANDPIPER_LINE ?? '');
    process.stdout.write(candidates.map((candidate) => `${candidate.join('\t')}\n`).join(''));
  });
}
