import * as z from 'zod';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Candidate, SandboxRef } from '../../sandbox/provider';
import type { Engine } from './engine';
import { type Limits, limitsFor, withoutDefaults } from './limits';
import type { ContainerOptions } from './options';

export const ROOT = '/workspace';
const IDENTITY_LABEL = 'sandpiper.identity';

/** What a package manager needs to install as root. */
const KEPT_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'KILL', 'SETGID', 'SETUID'];
const MAX_PROCESSES = 4096;

/** The first process. While it waits, it also reaps orphans. */
const IDLE = 'trap exit TERM; while :; do sleep 86400 & wait $!; [ $? != 127 ] || exit; done';
/** The first process runs as the image's user. */
const MAKE_ROOT = `mkdir -p ${ROOT} && chown "$(stat -c %u:%g /proc/1)" ${ROOT}`;
/** What the image has there would be deleted. */
const MAKE_EXTRA_FOLDER = 'mkdir "$1" && chown "$(stat -c %u:%g /proc/1)" "$1"';

/** The agent answers names on port 53, and takes connections on ports such as 443, as any user. */
const NO_NETWORK = ['--network=none', '--sysctl=net.ipv4.ip_unprivileged_port_start=0'];
/** Even with no network, Docker names this computer's name servers, and leaves the container's own name out. */
const ASK_AGENT_FOR_NAMES =
  '{ echo nameserver 127.0.0.1 > /etc/resolv.conf; name=$(uname -n); ' +
  'grep -q "$name" /etc/hosts || echo "127.0.0.1 $name" >> /etc/hosts; true; } 2> /dev/null';

const ABOUT_LIMITS = /cgroup|\bcfs\b|resource limit/i;

const Id = z.string().regex(/^[a-f\d]{64}$/);
const Inspection = z.array(
  z.object({
    Id,
    State: z.object({ Status: z.string() }),
    Config: z.object({ Labels: z.record(z.string(), z.string()).nullish() }),
  }),
);

export function extraFoldersOf({ extraFolders = [] }: SandboxRef): string[] {
  return extraFolders.map((name) => `/${name}`);
}

function containerName({ name, identity }: SandboxRef): string {
  return `sandpiper-${name.replace(/[^\w-]/g, '-')}-${identity.slice(0, 8)}`;
}

/**
 * An engine may refuse a limit that it seems to have, as in a CI job that has a smaller one itself. A limit that
 * nobody asked for is then left out.
 */
export async function createLimited(
  engine: Engine,
  ref: SandboxRef,
  options: ContainerOptions,
  flags: readonly string[],
) {
  const create = async (limits: Limits) => ({
    id: await createContainer(engine, ref, options, [...limits.flags, ...flags]),
    limits,
  });
  const [all, asked] = [limitsFor(engine.resources, options), withoutDefaults(engine.resources, options)];
  try {
    return await create(all);
  } catch (error) {
    if (!ABOUT_LIMITS.test(messageOf(error)) || asked.flags.length === all.flags.length) throw error;
    for (const { id, identity } of await findContainers(engine, ref))
      if (identity === ref.identity) await removeContainer(engine, id);
    return create(asked);
  }
}

export async function removeContainer(engine: Engine, id: string): Promise<void> {
  await engine.run('remove the container', ['rm', '--force', '--volumes', id]);
}

/** Cannot be cancelled, since the container might then appear after the caller has looked for what is left. */
async function createContainer(
  engine: Engine,
  ref: SandboxRef,
  options: ContainerOptions,
  extraFlags: readonly string[],
) {
  const flags = [
    `--name=${containerName(ref)}`,
    `--label=${IDENTITY_LABEL}=${ref.identity}`,
    '--pull=never',
    '--no-healthcheck',
    '--security-opt=no-new-privileges',
    '--cap-drop=ALL',
    ...KEPT_CAPABILITIES.map((name) => `--cap-add=${name}`),
    `--pids-limit=${MAX_PROCESSES}`,
    ...(options.network ? [] : NO_NETWORK),
    ...engine.createFlags,
    ...extraFlags,
    '--entrypoint=/bin/sh',
  ];
  const printed = await engine.run('create the container', ['create', ...flags, options.image, '-c', IDLE]);
  const id = understand(engine, () => Id.parse(printed.trim()));
  try {
    await engine.run('start the container', ['start', id]);
    const script = options.network ? MAKE_ROOT : `${MAKE_ROOT} && ${ASK_AGENT_FOR_NAMES}`;
    await engine.run(`make ${ROOT}`, ['exec', '--user=0', '--workdir=/', id, '/bin/sh', '-c', script]);
  } catch (cause) {
    throw new SandpiperError('failed', `${messageOf(cause)} ${remedyFor(messageOf(cause))}`, { cause });
  }
  for (const folder of extraFoldersOf(ref)) {
    const args = ['exec', '--user=0', '--workdir=/', id, '/bin/sh', '-c', MAKE_EXTRA_FOLDER, 'sh', folder];
    await engine.run(`make ${folder}`, args).catch((cause: unknown) => {
      throw new SandpiperError(
        'failed',
        `${messageOf(cause)} Give the folder another name, as FOLDER=NAME.`,
        { cause },
      );
    });
  }
  return id;
}

function remedyFor(complaint: string): string {
  if (complaint.includes('unable to find user'))
    return 'The image lacks that user. If a Feature was to add it, name another: Features are not installed.';
  return ABOUT_LIMITS.test(complaint)
    ? "If you have set memoryMB or cpus, ask for less. Otherwise check the engine's cgroups."
    : 'The image needs /bin/sh and the usual tools, as BusyBox has them.';
}

/** Those with our label, and the one with our name. Filters of two kinds cannot be joined by "or". */
export async function findContainers(engine: Engine, ref: SandboxRef): Promise<Candidate[]> {
  const list = (filter: string) =>
    engine.run('list its containers', ['ps', '--all', '--quiet', '--no-trunc', `--filter=${filter}`]);
  const lists = await Promise.all([
    list(`label=${IDENTITY_LABEL}=${ref.identity}`),
    list(`name=^/?${containerName(ref)}$`),
  ]);
  const ids = understand(engine, () => z.array(Id).parse(lists.join('\n').match(/\S+/g) ?? []));
  return ids.length > 0 ? inspect(engine, [...new Set(ids)]) : [];
}

export async function inspect(engine: Engine, ids: string[]): Promise<Candidate[]> {
  const printed = await engine.run('inspect the container', ['container', 'inspect', ...ids]);
  return understand(engine, () => Inspection.parse(JSON.parse(printed))).map(
    ({ Id, State: { Status }, Config }) => ({
      id: Id,
      identity: Config.Labels?.[IDENTITY_LABEL],
      state: Status === 'running' || Status === 'paused' ? Status : 'stopped',
    }),
  );
}

function understand<T>(engine: Engine, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    const message = `${engine.label}'s answer makes no sense. Check that "${engine.name} ps" works.`;
    throw new SandpiperError('damaged', message, { cause });
  }
}
