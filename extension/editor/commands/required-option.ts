import type { ProviderInfo } from '../../client/api';
import { projectOptions, type Project } from '../../client/project-file';
import type { ProviderOptions } from '../../sandbox/provider';
import type { ServiceConnection } from '../service-connection';
import { askChecked } from './checked-input';

/** Asks for the option that the provider cannot do without, offering what the folder or the settings name. */
export async function askForRequiredOption(
  connection: ServiceConnection,
  provider: ProviderInfo,
  defaults: ProviderOptions,
  project: Project,
): Promise<ProviderOptions> {
  if (!provider.requires) return {};
  const { option, prompt } = provider.requires;
  const offered = projectOptions({ image: project.image }, provider)[option] ?? defaults[option] ?? '';
  const { call } = await connection.client();
  const check = (text: string) => call.checkOptions(provider.id, { [option]: text });
  return { [option]: await askChecked({ title: 'Boot Sandbox', prompt, value: String(offered), check }) };
}
