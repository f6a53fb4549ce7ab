// What a row of the boot picker says: how fast it is, how isolated, and which tools it has.
import type { ProviderReport } from '../../client/api';
import { lackedBy, SPEED_TEXTS } from '../../client/auto-provider';
import type { Need } from '../../client/needs';
import { listed, listedBriefly } from '../../sandbox/text';
import type { Offer } from './variants';

const NAMED_TOOLS = 5;

export interface OfferFacts {
  needs: readonly Need[];
  /** Missing until the provider has answered, and for one that is on another computer. */
  report?: ProviderReport;
  /** Such as "recommended". */
  marks: string[];
}

export function offerText(offer: Offer, { needs, report, marks }: OfferFacts) {
  const { provider, isolated, isolation } = offer;
  const description = [
    ...marks,
    ...(report?.problem ? ['not ready'] : []),
    ...(offer.label.toLowerCase().includes(provider.id) ? [] : [provider.id]),
    SPEED_TEXTS[provider.speed],
    isolated ? isolation : 'not isolated',
  ]
    .filter(Boolean)
    .join(' · ');
  // The remedy comes first, since the row cuts off what is long.
  if (report?.problem) return { description, detail: `${report.problem.remedy} ${report.problem.summary}` };
  const about = isolated ? offer.description : `${offer.description} (${isolation})`;
  return { description, detail: [toolsText(offer, needs, report), about].filter(Boolean).join(' · ') };
}

function toolsText({ provider }: Offer, needs: readonly Need[], report: ProviderReport | undefined): string {
  if (!report) return provider.speed === 'remote' ? 'Has the tools that are installed there' : '';
  if (!report.tools) return "Has its image's tools";
  const lacked = lackedBy(report, needs).map(({ tool }) => tool);
  const needed = needs.map(({ tool }) => tool).filter((tool) => !lacked.includes(tool));
  const had = [...new Set([...needed, ...report.tools])];
  const has = `Has ${listedBriefly(had, NAMED_TOOLS) || 'no compiler or interpreter'}`;
  return lacked.length > 0 ? `Lacks ${listed(lacked)}. ${has}` : has;
}
