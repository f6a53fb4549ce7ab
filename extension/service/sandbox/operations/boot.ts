// Finds out what a boot request comes to: a sandbox that exists, or the record of a new one.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { BootResult } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import type { Environment } from '../../../sandbox/provider';
import { checkVariables } from '../../../sandbox/launch';
import { untilAborted } from '../../../sandbox/waiting';
import { checkName, freeName } from '../../../sandbox/names';
import { pinOf } from '../../access/sandbox-access';
import type { Client } from '../../contract/client';
import { parseEntry } from '../../contract/hosts';
import type { SandboxRecord } from '../../contract/record';
import type { Task } from '../../contract/task';
import type { Registry } from '../../registry/registry';
import type { SandboxController } from '../controller';
import type { BootRequest, BootResolvers, BootTemplate } from './boot-request';
import { observe, wake } from './connect';
import { bootNew, resultOf, syncFiles } from './create';
import { resolveExtraFolders } from './extra-folders';
import { adoptStartOptions, otherOptions } from './start-options';

const DEFAULT_IDLE_MINUTES = 15;

interface Plan {
  intent: Omit<SandboxRecord, 'name'>;
  environment: Environment;
  template?: BootTemplate;
}

export async function boot(
  registry: Registry,
  resolve: BootResolvers,
  given: BootRequest,
  task: Task,
  client: Client,
): Promise<BootResult> {
  const { name } = given;
  if (name !== undefined) checkName(name);
  const sync = given.sync && { ...given.sync, folder: await resolve.folder(given.sync.folder) };
  const extraFolders = await resolveExtraFolders(given.extraFolders, resolve.folder);
  const request = { ...given, sync, extraFolders, secrets: given.secrets?.map(resolve.secret) };
  const { variables, secrets = [] } = request;
  checkVariables(variables ?? {});
  const twice = secrets.find((secret) => variables?.[secret.name] !== undefined);
  if (twice) throw new SandpiperError('usage', `${twice.name} cannot be both a secret and a plain variable.`);
  const addSecrets = async ({ name }: SandboxController) =>
    secrets.length > 0 && resolve.addSecrets(name, secrets);

  // Each wait may end with the name taken or freed, so it is looked up again.
  for (let plan: Plan | undefined; ;) {
    task.signal.throwIfAborted();
    const existing = name === undefined ? undefined : registry.find(name);
    if (existing?.firstBoot) {
      task.progress('Waiting for its boot');
      await untilAborted(existing.firstBoot.done, task.signal);
    } else if (existing) {
      if (request.inspect)
        throw new SandpiperError(
          'refused',
          `${existing.name} exists, and an inspection needs a new sandbox. Choose another name.`,
        );
      checkMatch(existing.record, request);
      if (variables) await resolve.setVariables(existing.name, variables);
      await addSecrets(existing);
      return reuse(existing, request, task);
    } else if (plan) {
      const isTaken = (other: string) => registry.isTaken(other);
      const sandbox = registry.add(
        { ...plan.intent, name: name ?? freeName(request.namedAfter ?? sync?.folder, isTaken) },
        plan.environment,
      );
      const creatorFor = request.devContainer ? resolve.devContainer : plan.template?.creatorFor;
      return bootNew(registry, sandbox, task, creatorFor?.(sandbox.provider), async () => {
        await addSecrets(sandbox);
        if (request.inspect) await resolve.beginInspection(sandbox.name);
      });
    } else {
      plan = await planBoot(registry, resolve, request, client);
    }
  }
}

async function planBoot(
  registry: Registry,
  resolve: BootResolvers,
  request: BootRequest & Pick<SandboxRecord, 'extraFolders'>,
  client: Client,
): Promise<Plan> {
  if (request.devContainer && (request.from ?? request.adopt) !== undefined)
    throw new SandpiperError('usage', 'A dev container cannot be adopted, or start from a template.');
  if (request.inspect && (request.adopt !== undefined || (request.sync && request.sync.mode !== 'review')))
    throw new SandpiperError(
      'usage',
      'An inspection needs a new sandbox, in review mode, so that it changes nothing.',
    );
  const template = request.from === undefined ? undefined : resolve.template(request.from, request);
  const id = template?.provider ?? request.provider ?? registry.providers[0]?.id ?? '';
  const given = { ...request.defaults, ...request.options, ...template?.options };
  const { provider, endpoint, environment } = registry.providerFor(client, id, given);
  const options = provider.resolveOptions(given);
  const { isolated, isolation, capabilities } = await provider.traits(options);
  if (request.secrets?.length && !capabilities.includes('secrets')) {
    throw new SandpiperError(
      'unsupported',
      `This ${provider.id} sandbox could not keep a secret from its programs, because its connections would not pass ` +
        'through Sandpiper. Use v86, an isolated local sandbox, or a container with network by permission.',
    );
  }
  if (request.extraFolders && !provider.placeFolder) {
    const able = registry.providers.filter((one) => one.placeFolder !== undefined).map((one) => one.id);
    throw new SandpiperError(
      'unsupported',
      `${provider.id} has no extra folders. Use one of ${able.join(', ')}, or copy the folder in with "sandpiper cp".`,
    );
  }
  // What an isolated sandbox installed may be hostile.
  if ((request.onlyIsolated || request.inspect || template?.isolated) && !isolated) {
    throw new SandpiperError('refused', `A ${provider.id} sandbox would not be isolated: ${isolation}`);
  }
  const { sync } = request;
  const intent: Plan['intent'] = {
    identity: randomUUID(),
    provider: provider.id,
    options,
    endpoint: pinOf(provider, endpoint),
    phase: 'creating',
    template: template?.label,
    agent: request.agent,
    devContainer: request.devContainer,
    createdAt: Date.now(),
    isolated,
    isolation,
    sync: sync && { ...sync, mode: sync.mode ?? 'two-way', watch: sync.watch ?? true },
    extraFolders: request.extraFolders,
    transport: request.transport ?? 'auto',
    disabledCapabilities: request.disabledCapabilities ?? [],
    idleMinutes: request.idleMinutes ?? DEFAULT_IDLE_MINUTES,
    allowedHosts: request.allowedHosts?.map(parseEntry) ?? [],
    variables: request.variables,
    checkpoints: [],
    terminals: [],
    suspended: [],
  };
  if (request.adopt === undefined) return { intent, environment, template };

  const found = (await provider.list?.(options))?.find(({ id }) => id === request.adopt);
  if (!found)
    throw new SandpiperError('not-found', `${provider.id} has no sandbox ${request.adopt} to adopt.`);
  const twin = registry.sandboxes.find(
    ({ record }) => record.provider === provider.id && record.id === found.id,
  );
  if (twin) throw new SandpiperError('refused', `${found.id} is here already, as ${twin.name}.`);
  return { intent: { ...intent, id: found.id, adopted: { identity: found.identity } }, environment };
}

function checkMatch(record: SandboxRecord, request: BootRequest): void {
  const comparisons = {
    provider: [request.provider, record.provider],
    id: [request.adopt, record.id],
    agent: [request.agent?.title, record.agent?.title],
    template: [request.from?.toLowerCase(), record.template?.toLowerCase()],
    'dev container': [request.devContainer?.file, record.devContainer?.file],
    transport: [request.transport, record.transport],
    'synced folder': [request.sync?.folder, record.sync?.folder],
    'sync mode': [request.sync?.mode, record.sync?.mode],
    'watch setting': [request.sync?.watch, record.sync?.watch],
    ...(request.exact && {
      'idle time': [request.idleMinutes, record.idleMinutes],
      'network list': [request.allowedHosts?.map(parseEntry), record.allowedHosts.map(parseEntry)],
      'list of extra folders': [request.extraFolders, record.extraFolders],
      'list of includes': [request.sync?.include, record.sync?.include],
      'set of limits': [
        request.sync?.limits && { ...record.sync?.limits, ...request.sync.limits },
        record.sync?.limits ?? {},
      ],
    }),
  };
  for (const [what, [asked, actual]] of Object.entries(comparisons)) {
    if (asked !== undefined && !isDeepStrictEqual(asked, actual))
      throw otherOptions(record.name, what, actual);
  }
}

async function reuse(sandbox: SandboxController, request: BootRequest, task: Task): Promise<BootResult> {
  const outcome = await sandbox.exclusively(async (lock) => {
    await adoptStartOptions(lock, request.options ?? {});
    const ran = !sandbox.gone && (await observe(lock))?.state === 'running';
    await wake(lock, task);
    return ran ? 'running' : 'resumed';
  }, task.signal);
  return resultOf(sandbox, outcome, await syncFiles(sandbox, task));
}
