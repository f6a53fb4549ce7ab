// Fills in what the flags leave open, from the user's config, the folder's file and `auto`.
import { statSync } from 'node:fs';
import type { BootRequest } from '../client/api';
import {
  AUTO,
  chooseProvider,
  DEFAULT_PROVIDER,
  describeNeeds,
  examiner,
  SPEED_TEXTS,
} from '../client/auto-provider';
import { changeConfig, optionsIn, readConfig, type Config } from '../client/config';
import { findSandbox } from '../client/find-sandbox';
import { needsOf } from '../client/needs';
import {
  PROJECT_FILE,
  projectOptions,
  readProject,
  stricterMode,
  type Project,
} from '../client/project-file';
import { allowHostOf } from '../sandbox/electron';
import { SandpiperError } from '../sandbox/errors';
import { isSameName } from '../sandbox/text';
import type { Invocation } from './invocation';

/** Flags win. A sandbox that exists already gets no defaults, only the flags. */
export async function withDefaults(
  invocation: Invocation,
  asked: BootRequest,
): Promise<{ request: BootRequest; setup?: string }> {
  const { sync, name, from } = asked;
  if (sync) allowHostOf(sync.folder);
  const isFolder = sync && statSync(sync.folder, { throwIfNoEntry: false })?.isDirectory();
  const project = isFolder ? readProject(sync.folder) : {};
  const config = readConfig();
  const isAuto = asked.provider === AUTO;
  const hasFile = Object.keys(project).length > 0;
  const mayOffer = asked.provider === undefined && invocation.console.canAsk;
  if (!(isAuto || hasFile || mayOffer || from || Object.keys(config).length > 0)) return { request: asked };

  const { call } = await invocation.service();
  const given = isAuto ? { ...asked, provider: undefined, onlyIsolated: true } : asked;
  const existing = name && (await findSandbox(call, name));
  if (existing) {
    if (!isAuto || existing.isolated) return { request: given };
    const message = `${existing.name} exists, and is not isolated. Choose another name, or destroy it first.`;
    throw new SandpiperError('refused', message);
  }

  const template = from && (await call.templates()).find(({ label }) => isSameName(label, from));
  const provider = template
    ? (given.provider ?? template.provider)
    : (asked.provider ?? (from ? undefined : await defaultProvider(invocation, asked, config, project)));
  const resolved = await resolveProvider(invocation, config, { ...given, provider });
  // What the folder asks for has no part in a choice that is made for the user.
  const wished = provider === AUTO ? {} : await wishedOptions(invocation, project, resolved.provider);
  const request = {
    ...given,
    ...resolved,
    defaults: { ...resolved.defaults, ...wished },
    sync: sync && { ...sync, mode: sync.mode ?? (hasFile ? stricterMode('two-way', project) : undefined) },
  };
  return { request, setup: project.setup };
}

/** Turns `auto` into a provider, saying which and why, and adds the user's options for it. */
export async function resolveProvider(
  invocation: Invocation,
  config: Config,
  asked: BootRequest,
  never: readonly string[] = [],
): Promise<Pick<BootRequest, 'provider' | 'defaults' | 'onlyIsolated'>> {
  const { provider } = asked;
  if (provider !== AUTO) return { provider, defaults: optionsIn(config, provider ?? DEFAULT_PROVIDER) };
  const { report, reason, notes } = await choose(invocation, config, asked, never);
  for (const line of [reason, ...notes]) invocation.console.note(line);
  const defaults = { ...optionsIn(config, report.id), ...report.suggested };
  return { provider: report.id, defaults, onlyIsolated: true };
}

async function choose(invocation: Invocation, config: Config, asked: BootRequest, never: readonly string[]) {
  const { call } = await invocation.service();
  const [needs, providers] = await Promise.all([needsOf(asked.sync?.folder), call.providers()]);
  return chooseProvider(
    providers.filter(({ id }) => !never.includes(id)),
    examiner(call, needs, (id) => ({ ...optionsIn(config, id), ...asked.options })),
    { needs, networkList: Boolean(asked.allowedHosts?.length || asked.secrets?.length) },
  );
}

async function defaultProvider(invocation: Invocation, asked: BootRequest, config: Config, project: Project) {
  const { console } = invocation;
  const id = config.provider ?? DEFAULT_PROVIDER;
  if (project.provider !== undefined && project.provider !== id) {
    const wish = `${PROJECT_FILE} asks for the provider ${project.provider}.`;
    if (!console.canAsk) console.warn(`${wish} Using ${id}: pass --provider to agree.`);
    else if (await console.confirm(`${wish} Use it instead of ${id}?`)) return project.provider;
  }
  const meansDefault = Object.keys(asked.options ?? {}).length > 0 || asked.adopt !== undefined;
  return (
    config.provider ?? (console.canAsk && !meansDefault ? offerAuto(invocation, config, asked) : undefined)
  );
}

/** Either answer is remembered, so the question comes once. */
async function offerAuto(invocation: Invocation, config: Config, asked: BootRequest) {
  const { console } = invocation;
  const needs = await needsOf(asked.sync?.folder);
  if (needs.length === 0) return undefined;
  const better = await choose(invocation, config, asked, []).catch(() => undefined);
  if (!better || better.report.id === DEFAULT_PROVIDER) return undefined;
  const message = [
    `This folder needs ${describeNeeds(needs)}. The default, ${DEFAULT_PROVIDER}, is emulated: ${SPEED_TEXTS.emulated}.`,
    `${better.report.id} is isolated too, and runs at full speed on this computer's kernel.`,
    'Use the fastest isolated sandbox from now on?',
  ].join('\n');
  const provider = (await console.offer(message)) ? AUTO : DEFAULT_PROVIDER;
  await changeConfig('provider', provider);
  console.note(`Your default is now ${provider}. "sandpiper config provider ID" changes it.`);
  return provider;
}

async function wishedOptions(invocation: Invocation, project: Project, id = DEFAULT_PROVIDER) {
  if ((project.image ?? project.template) === undefined) return {};
  const provider = (await (await invocation.service()).call.providers()).find((one) => one.id === id);
  return provider && projectOptions(project, provider);
}
