import { SandpiperError } from '../../../sandbox/errors';
import type { Provider, ProviderOptions, Templates } from '../../../sandbox/provider';
import { call, flag, slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { checkName } from '../../../sandbox/names';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Task } from '../../contract/task';
import { TemplateStore, type Template } from './template-store';

/** What a boot asks for that a template may have decided otherwise. */
interface Wishes {
  provider?: string;
  options?: ProviderOptions;
  adopt?: string;
}

export function templatesFeature(
  service: Pick<ServiceContext, 'home' | 'sandbox' | 'providers' | 'release'>,
) {
  const store = new TemplateStore(service.home);

  async function save(sandbox: SandboxContext, label: string, replace: boolean, task: Task) {
    checkName(label, "a template's label");
    await sandbox.require('templates', 'be saved as a template');
    const { provider, record } = sandbox;
    // The lock keeps a pause or a destroy from cutting the copy short.
    return sandbox.exclusively(
      (locked) =>
        store.add(label, replace, async (folder) => {
          const session = await locked.wake(task);
          const operation = { ...task, log: sandbox.log.write };
          const options = await templatesOf(provider).save(sandbox.ref, session.sandbox, folder, operation);
          sandbox.touch();
          const { isolated, name: source } = record;
          return { provider: provider.id, options, isolated, source, createdAt: Date.now() };
        }),
      task.signal,
    );
  }

  /** The template for a boot, and how a sandbox is created from it. */
  function resolve(label: string, wishes: Wishes) {
    const template = store.get(label);
    checkFit(template, wishes);
    const creatorFor =
      (provider: Provider): Provider['create'] =>
      (ref, operation) =>
        store.read(label, (folder) => templatesOf(provider).create(ref, folder, operation));
    return { ...template, creatorFor };
  }

  const feature = {
    calls: {
      templates: call([], () => store.list()),
      /** With the flag, it takes the place of one with that label. */
      saveTemplate: slowCall([text, text, flag], ([name, label, replace], task) =>
        save(service.sandbox(name), label, replace, task),
      ),
      removeTemplate: call([text], async ([label]) => {
        await store.remove(label);
        for (const provider of service.providers) if (provider.templates) await service.release(provider);
      }),
    },
    load: () => store.load(),
    retainedBy: (provider) => store.refsOf(provider),
  } satisfies Feature;
  return { ...feature, resolve };
}

function checkFit(template: Template, wishes: Wishes): void {
  const asked = { ...wishes.options, provider: wishes.provider } as Record<string, unknown>;
  for (const [key, value] of Object.entries({ ...template.options, provider: template.provider })) {
    if (asked[key] === undefined || asked[key] === value) continue;
    const message = `The template "${template.label}" needs the ${key} ${JSON.stringify(value)}. Leave that out.`;
    throw new SandpiperError('usage', message);
  }
  if (wishes.adopt !== undefined)
    throw new SandpiperError('usage', 'A sandbox that is adopted cannot start from a template.');
}

function templatesOf({ id, templates }: Pick<Provider, 'id' | 'templates'>): Templates {
  if (templates) return templates;
  throw new SandpiperError('unsupported', `${id} has no templates.`);
}
