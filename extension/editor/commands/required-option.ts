import * as vscode from 'vscode';
import type { ProviderInfo } from '../../client/api';
import { cancelled } from '../../sandbox/errors';
import { devContainerImage, projectOptions, type Project } from '../../client/project-file';
import type { ProviderOptions } from '../../sandbox/provider';
import { plain } from '../plain-text';

/** Asks for the option that the provider cannot do without, offering what the folder or the settings name. */
export async function askForRequiredOption(
  provider: ProviderInfo,
  defaults: ProviderOptions,
  project: Project,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<ProviderOptions> {
  if (!provider.requires) return {};
  const { option, prompt } = provider.requires;
  const image = project.image ?? (folder && devContainerImage(folder.uri.fsPath));
  const offered = projectOptions({ image }, provider)[option] ?? defaults[option] ?? '';
  const typed = await vscode.window.showInputBox({
    title: 'Boot Sandbox',
    prompt: plain(prompt),
    value: String(offered),
  });
  if (!typed?.trim()) throw cancelled();
  return { [option]: typed.trim() };
}
