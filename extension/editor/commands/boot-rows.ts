import * as vscode from 'vscode';
import type { ProviderReport, TemplateInfo } from '../../client/api';
import { AUTO } from '../../client/auto-provider';
import { findDescriptions } from '../../client/dev-container/find';
import { PROJECT_FILE, type Project } from '../../client/project-file';
import type { Advisor } from '../advisor';
import { plain } from '../plain-text';
import type { Settings } from '../settings';
import { templateItem } from '../work/templates';
import { devContainerItem } from './dev-container';
import { offerText } from './offer-text';
import { orderedOffers, type Offer } from './variants';

export type BootRow = vscode.QuickPickItem &
  (
    | { offer: Offer; report?: ProviderReport; isRecommended: boolean }
    | { template: TemplateInfo }
    | { provider: string; folder: string; file: string }
  );

/**
 * Calls `show` once the first row is certain, and again as each of the other providers answers. No cloud or SSH
 * host is contacted.
 */
export async function loadBootRows(
  { advisor, settings }: { advisor: Advisor; settings: Settings },
  place: { folder: vscode.WorkspaceFolder | undefined; project: Project; templates: Promise<TemplateInfo[]> },
  show: (rows: BootRow[]) => void,
): Promise<void> {
  const { providers, needs, examine, choose } = await advisor.survey(place.folder);
  const preferred = settings.providerForPeople;
  const recommended = preferred === AUTO ? (await choose().catch(() => undefined))?.report : undefined;
  const reports = new Map(recommended ? [[recommended.id, recommended]] : []);
  const offers = orderedOffers(providers, recommended?.id ?? preferred, (id) =>
    settings.providerDefaults(id),
  );
  const templates = (await place.templates)
    .filter(({ provider, problem }) => !problem && !settings.isDisabled(provider))
    .map((template) => ({
      ...templateItem(template),
      description: `template · ${templateItem(template).description}`,
    }));

  const folder = place.folder?.uri.fsPath;
  const provider = providers.find(({ takesDevContainers }) => takesDevContainers)?.id;
  // Never the first row, which one Enter takes: the folder does not choose.
  const described =
    folder && provider
      ? findDescriptions(folder).map((file) => ({ ...devContainerItem(file), provider, folder, file }))
      : [];

  const rowOf = (offer: Offer, index: number): BootRow => {
    const report = reports.get(offer.provider.id);
    const isRecommended = recommended !== undefined && index === 0;
    const marks = [
      ...(isRecommended ? ['recommended'] : []),
      ...(offer.provider.id === place.project.provider ? [`suggested by ${PROJECT_FILE}`] : []),
    ];
    const { description, detail } = offerText(offer, { needs, report, marks });
    const iconPath = new vscode.ThemeIcon(offer.isolated && !report?.problem ? 'shield' : 'warning');
    const texts = { label: plain(offer.label), description: plain(description), detail: plain(detail) };
    return { ...texts, iconPath, offer, report, isRecommended };
  };
  const showAll = () => show(offers.map(rowOf).toSpliced(1, 0, ...described, ...templates));
  showAll();
  const unknown = providers.filter(({ id, speed }) => speed !== 'remote' && !reports.has(id));
  await Promise.allSettled(
    unknown.map(async ({ id }) => {
      reports.set(id, await examine(id));
      showAll();
    }),
  );
}
