// The provider `auto`: the fastest isolated sandbox on this computer that has what a folder needs.
import { hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import { SPEEDS, type ProviderOptions, type Speed } from '../sandbox/provider';
import { listed } from '../sandbox/text';
import type { ProviderInfo, ProviderReport } from './api';
import type { Need } from './needs';
import type { ServiceClient } from './service-client';

export const AUTO = 'auto';
/** What a script gets when neither it nor the user names a provider. */
export const DEFAULT_PROVIDER = 'v86';

export const SPEED_TEXTS: Record<Speed, string> = {
  native: 'full speed',
  emulated: '10 to 90 times slower',
  remote: "another computer's speed",
};

export type Examine = (provider: string) => Promise<ProviderReport>;

export interface Wishes {
  needs: readonly Need[];
  /** The user has named hosts to allow. */
  networkList?: boolean;
}

export interface Choice {
  report: ProviderReport;
  /** One sentence, which names the provider. */
  reason: string;
  /** What it lacks, and why each one before it was passed over. */
  notes: string[];
}

/** Asks the service about each provider at most once. `optionsOf` gives the user's own options. */
export function examiner(
  call: ServiceClient['call'],
  needs: readonly Need[],
  optionsOf: (provider: string) => ProviderOptions,
): Examine {
  const reports = new Map<string, Promise<ProviderReport>>();
  const tools = needs.map(({ tool }) => tool);
  return (provider) => {
    const report = reports.get(provider) ?? call.examine(provider, optionsOf(provider), tools);
    reports.set(provider, report);
    return report;
  };
}

/** Stops at the first that has it all, so a container engine is not woken for nothing. Else takes the nearest. */
export async function chooseProvider(
  providers: readonly Pick<ProviderInfo, 'id' | 'speed'>[],
  examine: Examine,
  wishes: Wishes,
): Promise<Choice> {
  if (providers.some(({ speed }) => !SPEEDS.includes(speed))) {
    const remedy = 'Restart it with "sandpiper service stop", or name a provider.';
    throw new SandpiperError(
      'unsupported',
      `The service that runs is too old to choose a provider. ${remedy}`,
    );
  }
  const candidates = fastestFirst(providers).filter(({ speed }) => speed !== 'remote');
  const passed: { id: string; speed: Speed; objection: string }[] = [];
  let best: { report: ProviderReport; lacking: number; passed: typeof passed } | undefined;
  for (const { id, speed } of candidates) {
    const report = await examine(id).catch((error: unknown) => {
      if (hasCode(error, 'usage')) return messageOf(error);
      throw error;
    });
    const obstacle = typeof report === 'string' ? report : obstacleTo(report, wishes);
    if (typeof report === 'string' || obstacle) {
      passed.push({ id, speed, objection: obstacle ?? '' });
      continue;
    }
    const lacking = lackedBy(report, wishes.needs).filter(({ essential }) => essential);
    if (!best || lacking.length < best.lacking)
      best = { report, lacking: lacking.length, passed: [...passed] };
    if (lacking.length === 0) break;
    passed.push({ id, speed, objection: `It lacks ${describeNeeds(lacking)}.` });
  }
  if (!best) {
    const objections = passed.map(({ id, objection }) => ` ${id}: ${objection}`).join('');
    throw new SandpiperError(
      'unavailable',
      `No isolated sandbox can be booted on this computer.${objections}`,
    );
  }

  const { report } = best;
  const lacked = lackedBy(report, wishes.needs);
  const had = report.tools ? wishes.needs.filter((need) => !lacked.includes(need)) : [];
  const image = Object.values(report.suggested).map((value) => ` with ${value}`);
  const facts = [
    'is isolated',
    report.speed === 'native' ? 'runs at full speed' : `is emulated (${SPEED_TEXTS[report.speed]})`,
    ...(had.length > 0 ? [`has ${describeNeeds(had)}`] : []),
  ];
  return {
    report,
    reason: `Using ${report.id}${image.join('')}: it ${listed(facts)}.`,
    notes: [
      ...(lacked.length > 0 ? [`It lacks ${describeNeeds(lacked)}.`] : []),
      ...(report.notes ?? []),
      ...best.passed.map(({ id, speed, objection }) =>
        speed === report.speed
          ? `${id} was passed over. ${objection}`
          : `${id} would be faster, but was passed over. ${objection}`,
      ),
    ],
  };
}

export function fastestFirst<T extends { speed: Speed }>(providers: readonly T[]): T[] {
  return providers.toSorted((a, b) => SPEEDS.indexOf(a.speed) - SPEEDS.indexOf(b.speed));
}

/** The needs that a provider does not meet. Empty if its tools are not known. */
export function lackedBy({ tools }: ProviderReport, needs: readonly Need[]): Need[] {
  return needs.filter(({ tool }) => tools && !tools.includes(tool));
}

/** As in "node and npm (for package.json)". */
export function describeNeeds(needs: readonly Need[]): string {
  const files = [...new Set(needs.map(({ file }) => file))];
  return `${listed(needs.map(({ tool }) => tool))} (for ${listed(files)})`;
}

/** Why it cannot be used where isolation is required, if it cannot. */
export function obstacleTo(report: ProviderReport, { networkList }: Wishes): string | undefined {
  const { problem, isolated, isolation, capabilities } = report;
  if (problem) return `${problem.summary} ${problem.remedy}`;
  if (!isolated) return `It would not be isolated: ${isolation}.`;
  if (networkList && !capabilities.includes('network')) return 'It cannot allow single hosts.';
  return undefined;
}
