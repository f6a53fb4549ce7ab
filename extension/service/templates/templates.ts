import type { BootRequest, TemplateInfo } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import type { Provider, Templates } from '../../sandbox/provider';
import type { ManagedSandbox } from '../managed-sandbox';
import { checkName } from '../registry/names';
import type { Registry } from '../registry/registry';
import { requireCapability } from '../sandbox-info';
import type { Task } from '../task';
import type { Template } from './template-store';

export async function saveTemplate(
  registry: Registry,
  sandbox: ManagedSandbox,
  label: string,
  replace: boolean,
  task: Task,
): Promise<TemplateInfo> {
  checkName(label, "a template's label");
  await requireCapability(sandbox, 'templates', 'be saved as a template');
  const { provider, record } = sandbox;
  // The lock keeps a pause or a destroy from cutting the copy short.
  return sandbox.exclusively(
    () =>
      registry.templates.add(label, replace, async (folder) => {
        const link = await sandbox.connection.wake(task);
        const operation = { ...task, log: sandbox.log.write };
        const options = await templatesOf(provider).save(sandbox.ref, link.sandbox, folder, operation);
        sandbox.touch();
        const { isolated, name: source } = record;
        return { provider: provider.id, options, isolated, source, createdAt: Date.now() };
      }),
    task.signal,
  );
}

export async function removeTemplate(registry: Registry, label: string): Promise<void> {
  await registry.templates.remove(label);
  for (const provider of registry.providers.filter(({ templates }) => templates))
    await registry.release(provider);
}

/** Refuses a boot that asks for something that the template has decided otherwise. */
export function checkFit(template: Template, request: BootRequest): void {
  const asked = { ...request.options, provider: request.provider } as Record<string, unknown>;
  for (const [key, value] of Object.entries({ ...template.options, provider: template.provider })) {
    if (asked[key] === undefined || asked[key] === value) continue;
    const message = `The template "${template.label}" needs the ${key} ${JSON.stringify(value)}. Leave that out.`;
    throw new SandpiperError('usage', message);
  }
  if (request.adopt !== undefined)
    throw new SandpiperError('usage', 'A sandbox that is adopted cannot start from a template.');
}

/** How to create a sandbox whose record names a template. */
export function makerFor(registry: Registry, sandbox: ManagedSandbox): Provider['create'] | undefined {
  const label = sandbox.record.template;
  if (label === undefined) return undefined;
  return (ref, operation) =>
    registry.templates.read(label, (folder) => templatesOf(sandbox.provider).create(ref, folder, operation));
}

function templatesOf({ id, templates }: Provider): Templates {
  if (templates) return templates;
  throw new SandpiperError('unsupported', `${id} has no templates.`);
}
