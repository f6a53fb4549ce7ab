// Chooses where to run something that must be isolated, and may reach only the hosts on its list.
import { SandpiperError } from '../sandbox/errors';
import type { ProviderOptions } from '../sandbox/provider';
import { listed } from '../sandbox/text';
import type { Tool } from '../sandbox/tools';
import type { ProviderInfo, ProviderReport } from './api';
import { AUTO, chooseProvider, examiner, obstacleTo } from './auto-provider';
import type { Need } from './needs';
import type { ServiceClient } from './service-client';

/** What the user's flags, settings or config say about providers. */
export interface ProviderWishes {
  /** By default, the fastest that suits. */
  provider?: string;
  never?: readonly string[];
  optionsOf: (provider: string) => ProviderOptions;
}

export interface Requirements {
  /** Names what is to run, in a message. */
  title: string;
  tools: readonly Tool[];
  native?: boolean;
  /** The folder's, which are met as far as they can be. */
  needs?: readonly Need[];
}

export interface ConfinedProvider {
  info: ProviderInfo;
  options: ProviderOptions;
  canKeepTools: boolean;
  /** Which was chosen, and why. */
  explanation: string[];
}

export async function chooseConfined(
  call: ServiceClient['call'],
  { provider = AUTO, never = [], optionsOf }: ProviderWishes,
  requirements: Requirements,
): Promise<ConfinedProvider> {
  const { title, tools, needs = [] } = requirements;
  const providers = (await call.providers()).filter(({ id }) => !never.includes(id));
  const own = tools.map((tool) => ({ tool, file: title, essential: true }));
  const examine = examiner(call, [...own, ...needs], optionsOf);
  const wishes = { needs, networkList: true };
  const result = (report: ProviderReport, explanation: string[]) => {
    const info = providers.find(({ id }) => id === report.id);
    if (!info) throw new SandpiperError('usage', `The ${report.id} provider is turned off.`);
    const options = { ...optionsOf(report.id), ...report.suggested };
    return { info, options, canKeepTools: report.capabilities.includes('templates'), explanation };
  };

  if (provider !== AUTO) {
    const report = await examine(provider);
    const objection = obstacleTo(report, wishes);
    if (objection) throw new SandpiperError('refused', `${provider} cannot confine ${title}. ${objection}`);
    return result(report, []);
  }
  const examineStrictly = async (id: string) => {
    const report = await examine(id);
    return { ...report, problem: report.problem ?? shortfallOf(report, requirements) };
  };
  const choice = await chooseProvider(providers, examineStrictly, wishes);
  return result(choice.report, [choice.reason, ...choice.notes]);
}

function shortfallOf(report: ProviderReport, { title, tools, native }: Requirements) {
  if (native && report.speed !== 'native')
    return { summary: `${title} does not run in an emulated machine.`, remedy: 'Install Docker or Podman.' };
  const lacking = tools.filter((tool) => report.tools && !report.tools.includes(tool));
  if (lacking.length === 0) return undefined;
  return { summary: `It lacks ${listed(lacking)}.`, remedy: `${title} needs that.` };
}
