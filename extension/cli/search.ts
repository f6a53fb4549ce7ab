import type { Command } from 'commander';
import type { Invocation } from './invocation';

export function addSearchCommand(program: Command, invocation: Invocation): void {
  const { console } = invocation;
  program
    .command('search <name> [text]')
    .description("find text in the sandbox's files or, without any, list them")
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
