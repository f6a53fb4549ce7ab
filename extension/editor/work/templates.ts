import * as vscode from 'vscode';
import type { TemplateInfo } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import { checkName } from '../../sandbox/names';
import { isSameName, megabytes } from '../../sandbox/text';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { confirm, flash, notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { pickCapable } from './capable';

export function templateCommands(connection: ServiceConnection): Commands {
  return {
    async saveTemplate(argument) {
      const { name } = await pickCapable(connection, argument, 'templates', 'save as a template');
      const existing = await (await connection.client()).call.templates();
      const label = await askChecked({
        title: `Template of ${name}`,
        prompt:
          'It keeps what is installed and the home folder, with any login there, but not the workspace.',
        value: `${name}-tools`,
        check: (text) => checkName(text, "a template's label"),
      });
      const replace = existing.some((other) => isSameName(other.label, label));
      if (replace && !(await confirm(`Replace the template "${label}"?`, [OTHERS_STAY], 'Replace'))) return;
      await connection.run(`Saving ${name} as a template`, (service, task) =>
        service.saveTemplate(name, label, replace, task),
      );
      notify('info', `Saved "${label}". Boot Sandbox now offers it in any folder.`);
    },

    async removeTemplate(argument) {
      const label = await pickTemplate(connection, argument, 'The template to delete');
      if (!(await confirm(`Delete the template "${label}"?`, [OTHERS_STAY], 'Delete'))) return;
      await connection.run('Deleting the template', (service) => service.removeTemplate(label));
      flash(`Deleted "${label}"`);
    },
  };
}

const OTHERS_STAY = 'Sandboxes that were made from it stay as they are.';

/** The label that the argument names, or else the user's choice. */
export async function pickTemplate(
  connection: ServiceConnection,
  argument: unknown,
  prompt: string,
): Promise<string> {
  if (typeof argument === 'string') return argument;
  const templates = await (await connection.client()).call.templates();
  if (templates.length === 0)
    throw new SandpiperError('not-found', 'There is no template. Use Save as Template on a sandbox first.');
  return (await pick(templates.map(templateItem), prompt)).template.label;
}

export function templateItem(template: TemplateInfo) {
  const { label, provider, bytes, source, createdAt, problem } = template;
  return {
    label: plain(label),
    description: plain(`${provider} · ${megabytes(bytes)}`),
    detail: plain(
      problem ?? `Has what ${source} had installed on ${new Date(createdAt).toLocaleDateString()}`,
    ),
    iconPath: new vscode.ThemeIcon(problem ? 'warning' : 'archive'),
    template,
  };
}
