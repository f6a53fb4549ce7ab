import type * as vscode from 'vscode';
import type { ProviderInfo } from '../client/api';
import { chooseProvider, examiner, fastestFirst, type Choice, type Examine } from '../client/auto-provider';
import { describeDiagnosis, diagnose } from '../client/doctor';
import { needsOf, type Need } from '../client/needs';
import { SandpiperError } from '../sandbox/errors';
import { printable } from '../sandbox/text';
import type { ServiceConnection } from './service-connection';
import type { Settings } from './settings';

export interface Survey {
  /** Those that are not turned off, fastest first. */
  providers: ProviderInfo[];
  needs: Need[];
  examine: Examine;
  choose: () => Promise<Choice>;
}

/** Knows which providers work with the user's settings, and which suits a folder. */
export class Advisor {
  constructor(
    private readonly connection: ServiceConnection,
    private readonly settings: Settings,
  ) {}

  async survey(folder: vscode.WorkspaceFolder | undefined): Promise<Survey> {
    const { call } = await this.connection.client();
    const [providers, needs] = await Promise.all([this.providers(), needsOf(folder?.uri.fsPath)]);
    const examine = examiner(call, needs, (id) => this.settings.providerChoices(id));
    return { providers, needs, examine, choose: () => chooseProvider(providers, examine, { needs }) };
  }

  async diagnosis(folder: vscode.WorkspaceFolder | undefined): Promise<string> {
    const { call } = await this.connection.client();
    const optionsOf = (id: string) => this.settings.providerChoices(id);
    const diagnosis = await diagnose(call, await this.providers(), folder?.uri.fsPath, optionsOf);
    return describeDiagnosis(diagnosis).map(printable).join('\n');
  }

  private async providers(): Promise<ProviderInfo[]> {
    const all = await (await this.connection.client()).call.providers();
    const providers = fastestFirst(all).filter(({ id }) => !this.settings.isDisabled(id));
    if (providers.length > 0) return providers;
    throw new SandpiperError(
      'usage',
      'Every provider is turned off. Remove one from the setting sandpiper.disabledProviders.',
    );
  }
}
