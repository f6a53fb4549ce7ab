// What is known of the programs where no tracer followed them.
import type { Report, ReportedProgram } from '../../../sandbox/report';

const MOST_COMMANDS = 200;
const LONGEST_COMMAND = 1024;

export class CommandLog {
  last: Report['command'];
  omitted: number;
  private readonly commands: Map<string, ReportedProgram>;

  /** What an earlier service knew. */
  constructor(earlier?: Report) {
    const ended = earlier?.programs.filter(({ depth, running }) => depth === 0 && !running) ?? [];
    this.commands = new Map(ended.map((program) => [program.argv.join('\0'), program]));
    this.last = earlier?.command;
    this.omitted = earlier?.coverage.programs.omitted ?? 0;
  }

  add(whole: readonly string[], code: number): void {
    const line = whole.join('\0');
    const key = line.length > LONGEST_COMMAND ? `${line.slice(0, LONGEST_COMMAND)}…` : line;
    const argv = key.split('\0');
    this.last = { argv, code };
    const runs = (this.commands.get(key)?.runs ?? 0) + 1;
    this.commands.delete(key);
    this.commands.set(key, { argv, depth: 0, runs, running: false });
    const [oldest] = this.commands;
    if (oldest && this.commands.size > MOST_COMMANDS && this.commands.delete(oldest[0]))
      this.omitted += oldest[1].runs;
  }

  /** With the programs of these names, which are running. */
  list(running: readonly string[]): ReportedProgram[] {
    const names = [...new Set(running)].slice(0, MOST_COMMANDS);
    return [
      ...this.commands.values(),
      ...names.map((name) => ({ argv: [name], depth: 0, runs: 1, running: true })),
    ];
  }
}
