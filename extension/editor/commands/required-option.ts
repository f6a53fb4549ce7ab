import type * as vscode from 'vscode';
import type { ProviderInfo } from '../../client/api';
import { devContainerImage, projectOptions, type Project } from '../../client/project-file';
import type { ProviderOptions } from '../../sandbox/provider';
import type { ServiceConnection } from '../service-connection';
import { askChecked } from './checked-input';

/** Asks for the option that the provider cannot do without, offering what the folder or the settings name. */
export async function askForRequiredOption(
  connection: ServiceConnection,
  provider: ProviderInfo,
  defaults: ProviderOptions,
  project: Project,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<ProviderOptions> {
  if (!provider.requires) return {};
  const { option, prompt } = provider.requires;
  const image = project.image ?? (folder && devContainerImage(folder.uri.fsPath));
  const offered = projectOptions({ image }, provider)[option] ?? defaults[option] ?? '';
  const { call } = await connection.client();
  const check = (text: string) => call.checkOptions(provider.id, { [option]: text });
  return { [option]: await askChecked({ title: 'Boot Sandbox', prompt, value: String(offered), check }) };
}
