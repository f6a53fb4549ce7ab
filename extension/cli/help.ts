// What --help prints: the commands by task, and examples.
import { Help, type Command } from 'commander';
import { mayOmitName } from './implied-name';

const COMMANDS_BY_TASK: Record<string, string[]> = {
  "Try code that you don't trust:": ['inspect', 'run', 'report'],
  'Let an agent work:': ['agent', 'mcp', 'screen', 'act'],
  'Work in a sandbox:': ['boot', 'shell', 'exec', 'ls', 'cp', 'search', 'ports', 'forward'],
  'Review what it changed:': ['sync', 'changes', 'diff', 'accept', 'reject', 'resolve'],
  'Share commits:': ['send-history', 'fetch-commits', 'merge'],
  'Get a file back:': ['history', 'restore', 'undo', 'export'],
  'Decide what it can reach:': ['network', 'secret'],
  'Keep its state:': ['pause', 'resume', 'checkpoint', 'checkpoints', 'rollback', 'fork', 'template'],
  'Clean up:': ['destroy', 'prune', 'dismiss'],
  'Set up, and find faults:': ['doctor', 'config', 'completion', 'log', 'diagnostics', 'service', 'help'],
};

/** Each is what follows `sandpiper`, and what it is for. */
export const EXAMPLES: Record<string, [line: string, purpose: string][]> = {
  sandpiper: [
    ['inspect --allow npm -- npm install', 'see what an install would do'],
    ['run -- make test', 'one command, in a new sandbox'],
    ['boot --sync . -p 3000', 'a sandbox for this folder'],
    ['exec -- make', 'run a command in it'],
    ['help boot', "a command's flags and examples"],
  ],
  boot: [
    ['boot --sync .', 'a sandbox for this folder'],
    ['boot --sync . --provider auto -p 3000', 'the fastest, with a port'],
    ['boot --sync . --sync-mode review', 'its changes wait for you'],
    ['boot --sync . --read-only ../shared', 'with a sibling repository'],
  ],
  run: [
    ['run -- make test', 'sources come back, and ignored output does not'],
    ['run --keep dist -- make', 'dist comes back too'],
  ],
  inspect: [['inspect --allow npm -- npm install', 'see what an install would do']],
  agent: [['agent claude', 'a preset']],
  exec: [
    ['exec -- make test', "in this folder's sandbox"],
    ['exec box -t -- nano notes.txt', 'in box, on a terminal'],
  ],
  cp: [
    ['cp box:dist .', 'from the workspace'],
    ['cp box:/var/log/app.log logs/', 'from anywhere else in box'],
    ['cp data.csv :/tmp', "into this folder's sandbox"],
    ['cp ./fixtures/. box:~/data', 'only what the folder holds'],
  ],
  diff: [['diff .vscode', 'what waits in one folder']],
  accept: [
    ['accept --patch', 'decide on each'],
    ['accept box package.json', 'take one'],
  ],
  resolve: [['resolve src/app.js --keep local', 'yours stays']],
  undo: [['undo src/app.js', 'your version, from before sync replaced it']],
  network: [['network --allow npm example.com', 'a preset and a host']],
  destroy: [
    ['destroy box --save ../saved', 'keep what only box has'],
    ['destroy --all --yes', 'all that would lose no work'],
  ],
};

/** Call it once every command has been added. */
export function addHelp(program: Command): void {
  const plain = new Help();
  const bracketed = (command: Command, text: string) =>
    mayOmitName(command) ? text.replace('<name>', '[name]') : text;
  const order = Object.values(COMMANDS_BY_TASK).flat();
  const configuration: Partial<Help> = {
    commandUsage: (command) => bracketed(command, plain.commandUsage(command)),
    subcommandTerm: (command) => bracketed(command, plain.subcommandTerm(command).replace(' [options]', '')),
  };
  for (const command of program.commands.flatMap((one) => [one, ...one.commands])) {
    command.configureHelp(configuration);
    command.addHelpText('after', () => afterword(command, mayOmitName(command)));
  }
  program.addHelpText('after', () => afterword(program, true));
  program.configureHelp({
    ...configuration,
    // The names alone leave room for what each command does.
    subcommandTerm: (command) => command.name(),
    groupItems<T extends Command | object>(all: T[], visible: T[], groupOf: (item: T) => string) {
      if (all !== program.commands) return plain.groupItems(all as never[], visible as never[], groupOf);
      const commands = visible as (T & Command)[];
      commands.sort((a, b) => order.indexOf(a.name()) - order.indexOf(b.name()));
      const taskOf = (command: Command) =>
        Object.entries(COMMANDS_BY_TASK).find(([, names]) => names.includes(command.name()))?.[0];
      return plain.groupItems([], commands, (command) => taskOf(command) ?? groupOf(command));
    },
  });
}

function afterword(command: Command, impliesName: boolean): string {
  const examples = EXAMPLES[command.name()] ?? [];
  const width = Math.max(...examples.map(([line]) => line.length));
  return [
    ...(examples.length > 0 ? ['', 'Examples:'] : []),
    ...examples.map(([line, purpose]) => `  sandpiper ${line.padEnd(width)}  # ${purpose}`),
    ...(impliesName ? ['', "Inside a synced folder, the sandbox's name may be left out."] : []),
  ].join('\n');
}
