// Makes a sandbox ready for a coding agent. The command line and the editor then run the agent in it.
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import { checkName } from '../../sandbox/names';
import type { Environment } from '../../sandbox/provider';
import { isSameName, listed } from '../../sandbox/text';
import type { BootRequest, BootResult } from '../api';
import { chooseConfined, type ProviderWishes } from '../confined-provider';
import { findSandbox } from '../find-sandbox';
import { notesOnHistory } from '../git';
import { needsOf } from '../needs';
import { PROJECT_FILE, readProject } from '../project-file';
import { requireReports } from '../report/inspection';
import { orDiscard, runStep } from '../run-step';
import type { ServiceClient, TaskOptions } from '../service-client';
import { installAgent } from './install';
import { credentialsFor } from './keys';
import type { Preset } from './presets';

export interface AgentRequest {
  preset: Preset;
  /** What the user adds. A `name` that exists is the sandbox of an earlier start, in which the agent goes on. */
  boot: BootRequest & Required<Pick<BootRequest, 'sync'>>;
  wishes: ProviderWishes;
  /** Has the keys. */
  environment: Environment;
  update?: boolean;
}

export interface Listener extends TaskOptions {
  note: (line: string) => void;
  warn: (line: string) => void;
}

export async function prepareAgent(
  client: ServiceClient,
  request: AgentRequest,
  listener: Listener,
): Promise<BootResult> {
  const { call } = client;
  const { preset, boot } = request;
  const asked = bootRequestFor(request);
  // A service too old for reports would also let the agent reach every host that is allowed for its folder.
  await requireReports(call);
  // What the boot would refuse is refused before a long install.
  if (boot.name !== undefined) checkName(boot.name);
  await call.checkFolder(boot.sync.folder);
  const { setup } = readProject(boot.sync.folder);
  await call.checkHosts([
    ...(asked.allowedHosts ?? []),
    ...(asked.secrets ?? []).flatMap(({ hosts }) => hosts),
  ]);
  const exists = boot.name !== undefined && (await findSandbox(call, boot.name));
  const place = exists ? {} : await choosePlace(client, request, listener);
  const sandbox = await client.task(listener, (task) => call.boot({ ...asked, ...place }, task));
  const { name } = sandbox;

  if (sandbox.outcome !== 'created') {
    await call.allowHosts(name, asked.allowedHosts ?? []);
    await sendHistory(client, name, listener);
    return sandbox;
  }
  return orDiscard(client, sandbox, async () => {
    await sendHistory(client, name, listener);
    // In a variable, the script does not fill the report's list of programs.
    const argv = ['sh', '-c', 'eval "$SETUP"'];
    const run = (title: string, script: string) =>
      runStep(client, title, { name, argv, env: { SETUP: script } }, listener);
    if (preset.setup) await run(`Setting up ${preset.title}`, preset.setup);
    if (setup) await run(`The set-up command of ${PROJECT_FILE}`, setup).catch(warnUnlessCancelled(listener));
    return sandbox;
  });
}

/** One sentence on what the agent can reach. */
export async function describeReach({ call }: ServiceClient, name: string): Promise<string> {
  const { entries = [] } = await call.network(name);
  const hosts = [...new Set(entries.map(({ entry }) => entry))];
  const secrets = [...new Set(entries.flatMap(({ secret }) => secret ?? []))];
  if (hosts.length === 0) return 'It can reach no host.';
  const keys = secrets.length > 0 ? `, and can use ${listed(secrets)} without reading it` : '';
  return `It can reach only ${listed(hosts)}${keys}.`;
}

function bootRequestFor({ preset, boot, environment }: AgentRequest): BootRequest {
  const given = boot.secrets ?? [];
  const { secrets, variables } = credentialsFor(preset, { ...preset.env, ...environment, ...boot.variables });
  return {
    ...boot,
    namedAfter: `${boot.sync.folder.replace(/[\\/]+$/, '')}-${preset.id}`,
    agent: { title: preset.title },
    // With a watch, what another agent brings home would appear under this one's hands.
    sync: { ...boot.sync, mode: 'review', watch: false },
    allowedHosts: [...preset.hosts, ...(boot.allowedHosts ?? [])],
    secrets: [...secrets.filter(({ name }) => !given.some((one) => one.name === name)), ...given],
    variables: { ...preset.env, ...variables, ...boot.variables },
    onlyIsolated: true,
    exact: false,
  };
}

async function choosePlace(
  client: ServiceClient,
  { preset, boot, wishes, update }: AgentRequest,
  listener: Listener,
): Promise<Pick<BootRequest, 'provider' | 'defaults' | 'from'>> {
  const { from } = boot;
  const base = from
    ? (await client.call.templates()).find(({ label }) => isSameName(label, from))
    : undefined;
  if (from && !base) throw new SandpiperError('not-found', `There is no template ${JSON.stringify(from)}.`);
  const where = await chooseConfined(
    client.call,
    { ...wishes, provider: base?.provider ?? wishes.provider },
    { ...preset, tools: [...preset.tools, 'git'], needs: await needsOf(boot.sync.folder) },
  );
  where.explanation.forEach((line) => listener.note(line));
  const label = await installAgent(client, { preset, where, base, update, note: listener.note }, listener);
  return { provider: where.info.id, defaults: where.options, from: label };
}

/** A folder that is no repository has no history, and the agent works there all the same. */
async function sendHistory(client: ServiceClient, name: string, listener: Listener): Promise<void> {
  await client
    .task(listener, (task) => client.call.sendHistory(name, task))
    .then((sent) => notesOnHistory(name, { ...sent, absent: [] }).forEach((line) => listener.warn(line)))
    .catch(warnUnlessCancelled(listener, 'It gets no git history. '));
}

function warnUnlessCancelled({ warn }: Listener, prefix = '') {
  return (error: unknown) => {
    if (hasCode(error, 'cancelled')) throw error;
    warn(prefix + messageOf(error));
  };
}
