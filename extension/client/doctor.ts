import { hasCode, messageOf } from '../sandbox/errors';
import type { ProviderOptions, Speed } from '../sandbox/provider';
import type { Tool } from '../sandbox/tools';
import type { ProviderInfo, ProviderReport } from './api';
import { chooseProvider, describeNeeds, examiner, SPEED_TEXTS } from './auto-provider';
import { needsOf, type Need } from './needs';
import type { ServiceClient } from './service-client';

/** What `doctor --json` prints. */
export interface Diagnosis {
  providers: ProviderDiagnosis[];
  needs: Need[];
  /** What `auto` would boot for this folder. */
  auto: { provider: string | null; reason: string };
}

interface ProviderDiagnosis {
  id: string;
  working: boolean;
  speed: Speed;
  problem?: string;
  remedy?: string;
  /** Missing where its options are wrong. */
  isolated?: boolean;
  isolation?: string;
  tools?: readonly Tool[];
  notes: readonly string[];
}

export async function diagnose(
  call: ServiceClient['call'],
  providers: readonly ProviderInfo[],
  folder: string | undefined,
  optionsOf: (provider: string) => ProviderOptions,
): Promise<Diagnosis> {
  const needs = await needsOf(folder);
  const examine = examiner(call, needs, optionsOf);
  const diagnoses = await Promise.all(
    providers.map(({ id, speed }) =>
      examine(id).then(diagnosisOf, (error: unknown) => {
        if (!hasCode(error, 'usage')) throw error;
        const remedy = 'Correct that in the settings, or with "sandpiper config".';
        return { id, working: false, speed, problem: messageOf(error), remedy, notes: [] };
      }),
    ),
  );
  const auto = await chooseProvider(providers, examine, { needs }).then(
    ({ report, reason }) => ({ provider: report.id, reason }),
    () => ({
      provider: null,
      reason: 'No isolated sandbox can be booted on this computer. Try a remedy above.',
    }),
  );
  return { providers: diagnoses, needs, auto };
}

function diagnosisOf(report: ProviderReport): ProviderDiagnosis {
  const { id, speed, isolated, isolation, tools, notes = [], problem } = report;
  const { summary, remedy } = problem ?? {};
  return { id, working: !problem, speed, problem: summary, remedy, isolated, isolation, tools, notes };
}

/** The lines hold other programs' words, so the caller makes them printable. */
export function describeDiagnosis({ providers, needs, auto }: Diagnosis): string[] {
  const blocks = providers.flatMap(({ id, working, speed, isolated, isolation, tools, notes, ...rest }) => {
    const facts = working
      ? [
          `Speed: ${SPEED_TEXTS[speed]}`,
          `${isolated ? 'Isolation' : 'Not isolated'}: ${isolation}`,
          ...(tools ? [`Tools: ${tools.join(', ') || 'none that Sandpiper knows'}`] : []),
          ...notes,
        ]
      : [`${rest.problem}`, `Remedy: ${rest.remedy}`];
    return [working ? `✓ ${id} works` : `✗ ${id} is not ready`, ...facts.map((fact) => `    ${fact}`)];
  });
  return [
    ...blocks,
    '',
    ...(needs.length > 0 ? [`This folder needs ${describeNeeds(needs)}.`] : []),
    auto.provider === null ? auto.reason : `The provider "auto" would be ${auto.provider} here.`,
  ];
}
