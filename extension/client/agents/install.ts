// An agent is installed once, in a sandbox that has neither the folder nor a key, and kept as a template.
import { createHash } from 'node:crypto';
import { SandpiperError } from '../../sandbox/errors';
import type { BootRequest, TemplateInfo } from '../api';
import type { ConfinedProvider } from '../confined-provider';
import { discard, orDiscard, runStep } from '../run-step';
import type { ServiceClient, TaskOptions } from '../service-client';
import type { Preset } from './presets';

export interface InstallRequest {
  preset: Preset;
  where: ConfinedProvider;
  /** A template of the user's own, to install on top of. */
  base?: TemplateInfo;
  /** Installs it anew. */
  update?: boolean;
  note: (line: string) => void;
}

/** Returns the label of the template to boot from, if there is one. */
export async function installAgent(
  client: ServiceClient,
  { preset, where, base, update, note }: InstallRequest,
  options: TaskOptions,
): Promise<string | undefined> {
  const { id, title, install, installHosts } = preset;
  if (install === undefined) return base?.label;
  const provider = where.info.id;
  const image = where.options[where.info.projectOptions?.image ?? ''];
  const inputs = JSON.stringify([install, provider, image, base?.label, base?.createdAt]);
  const label = `agent-${id}-${createHash('sha256').update(inputs).digest('hex').slice(0, 6)}`;
  const templates = await client.call.templates();
  if (!update && templates.some((one) => one.label === label && !one.problem)) return label;
  if (!where.canKeepTools)
    throw new SandpiperError(
      'unsupported',
      `${provider} has no templates, so ${title} cannot be kept there.`,
    );

  note(`Installing ${title}. It is kept as the template ${label}, so this happens once.`);
  const request: BootRequest = {
    namedAfter: `install-${id}`,
    provider,
    defaults: where.options,
    from: base?.label,
    allowedHosts: installHosts,
    variables: preset.env,
    onlyIsolated: true,
  };
  const sandbox = await client.task(options, (task) => client.call.boot(request, task));
  const { name } = sandbox;
  await orDiscard(client, sandbox, async () => {
    await runStep(client, `Installing ${title}`, { name, argv: ['sh', '-c', install] }, options);
    // Another start of the same agent may have been quicker.
    await client.task(options, (task) => client.call.saveTemplate(name, label, true, task));
  });
  await discard(client, sandbox);
  return label;
}
