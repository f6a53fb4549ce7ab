import type { ProviderReport } from '../../../client/model';
import { hasCode, messageOf } from '../../../sandbox/errors';
import type { Checkup, Provider, ProviderOptions } from '../../../sandbox/provider';
import type { Tool } from '../../../sandbox/tools';
import { untilAborted } from '../../../sandbox/waiting';

const PATIENCE_SECONDS = 20;

/** What a sandbox would be like if it were booted now, for a folder that needs these tools. */
export async function examine(
  { provider, hasKey }: { provider: Provider; hasKey: boolean },
  given: ProviderOptions,
  tools: readonly Tool[],
  redact: (text: string) => string,
): Promise<ProviderReport> {
  const suggested = Object.fromEntries(
    Object.entries(provider.optionsFor?.(tools) ?? {}).filter(([key]) => !(key in given)),
  );
  const options = provider.resolveOptions({ ...suggested, ...given });
  const { id, speed, keyVariable } = provider;
  const keyRemedy = `Set ${keyVariable} to a key that works, or run "Sandpiper: Set API Key" in the editor.`;

  async function check(): Promise<Checkup> {
    if (keyVariable && !hasKey) return { problem: { summary: 'There is no API key.', remedy: keyRemedy } };
    const signal = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
    const looking = provider.examine?.(options, signal) ?? provider.list?.(options).then(() => ({}));
    try {
      return await untilAborted(looking ?? Promise.resolve({}), signal);
    } catch (error) {
      const summary = signal.aborted ? `It gave no answer within ${PATIENCE_SECONDS} s.` : messageOf(error);
      const remedy = hasCode(error, 'needs-key') ? keyRemedy : 'Check that it runs and is in reach.';
      return { problem: { summary: redact(summary), remedy } };
    }
  }
  return { id, speed, suggested, ...(await check()), ...(await provider.traits(options)) };
}
