import type { Command } from 'commander';

/** The function that adds a command to this one. */
export function commandAdder(parent: Command): (usage: string, summary: string) => Command {
  return (usage, summary) => parent.command(usage).description(summary);
}
