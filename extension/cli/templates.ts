import type { Command } from 'commander';
import { megabytes } from '../sandbox/text';
import type { Invocation } from './invocation';
import { commandAdder } from './subcommand';

export function addTemplateCommands(program: Command, invocation: Invocation): void {
  const { console } = invocation;
  const template = program.command('template').description("keep a sandbox's installed tools for others");
  const command = commandAdder(template);

  command('save <name> <label>', "keep a sandbox's tools and caches, without its workspace")
    .option('--force', 'replace the template with this label')
    .action(async (name: string, label: string, { force = false }: { force?: boolean }) => {
      const { bytes } = await invocation.task((call, task) => call.saveTemplate(name, label, force, task));
      console.print(`Saved template "${label}" (${megabytes(bytes)})`);
      console.note(`Start from it with: sandpiper boot --from ${label} --sync .`);
    });
  command('ls', 'list the templates')
    .alias('list')
    .option('--json', 'print JSON')
    .action(async (flags: { json?: boolean }) => {
      const templates = await (await invocation.service()).call.templates();
      if (flags.json) return console.json(templates);
      if (templates.length === 0) return console.print('No templates');
      console.table([
        ['LABEL', 'PROVIDER', 'SIZE', 'SAVED', 'FROM'],
        ...templates.map(({ label, provider, bytes, createdAt, source, problem }) => [
          ...[label, provider, megabytes(bytes)],
          ...(problem ? ['-', '-'] : [new Date(createdAt).toISOString().slice(0, 10), source]),
        ]),
      ]);
      for (const { problem } of templates) if (problem) console.warn(problem);
    });
  command('rm <label>', 'delete a template; sandboxes made from it stay')
    .alias('remove')
    .action(async (label: string) => {
      await (await invocation.service()).call.removeTemplate(label);
      console.print(`Removed template "${label}"`);
    });
}
