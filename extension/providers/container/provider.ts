import path from 'node:path';
import * as z from 'zod';
import { isAgent } from '../../host/gateway/agent-link';
import { connectThrough, GATEWAY_CAPABILITIES } from '../../host/gateway/connect';
import { ControlShell } from '../../host/gateway/control-shell';
import { RUN_FIRST_LINE } from '../../host/gateway/gateway';
import { ProcessHost } from '../../host/process-host';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Provider, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { readStored, writeStored } from '../../sandbox/stored';
import { describedFlags, prepareImage } from './build';
import { createLimited, findContainers, inspect, removeContainer, ROOT } from './containers';
import { Engine, ENGINE_VARIABLES } from './engine';
import { examineEngine } from './examine';
import { imageFor } from './images';
import { containerOptions, ENGINE_NAMES, enginesOf } from './options';
import { fetchImage } from './pull';
import { containerTemplates } from './templates';

/** Which engine has the container. It is stored before the container is made. */
export const FORMAT = { version: 1, schema: z.object({ engine: z.enum(ENGINE_NAMES), store: z.string() }) };
const fileOf = (ref: SandboxRef) => path.join(ref.folder, 'container.json');

/** Nearly every image lets any user write to /tmp, and a template leaves it out. */
const AGENT_FOLDER = '/tmp/.sandpiper-agent';

/** `pauseFailures` is by identity. Some engines cannot pause, such as a rootless one on cgroups v1. */
export function createContainerProvider(
  context: ProviderContext,
  host = new ProcessHost(),
  pauseFailures = new Map<string, string>(),
): Provider {
  async function placeOf(ref: SandboxRef) {
    const stored = await readStored(fileOf(ref), FORMAT);
    if (stored) return { engine: new Engine(context, stored.engine), store: stored.store, id: ref.id ?? '' };
    throw new SandpiperError(
      'damaged',
      `${fileOf(ref)} is missing, so the engine of ${ref.name} is unknown. Remove its container yourself.`,
    );
  }

  async function find(ref: SandboxRef) {
    if (ref.id === undefined && !(await readStored(fileOf(ref), FORMAT))) return [];
    const { engine, store } = await placeOf(ref);
    const found = await findContainers(engine, ref);
    if (found.length > 0 || (await engine.store()) === store) return found;
    throw new SandpiperError(
      'unavailable',
      `"${engine.name}" now talks to another engine than the one that has ${ref.name}. ` +
        'Switch its context or connection back.',
    );
  }

  const provider: Provider = {
    id: 'container',
    speed: 'native',
    variants: [
      {
        label: 'Container',
        description: 'Docker or Podman, with network by permission',
        options: { network: false },
      },
      {
        label: 'Container with open network',
        description: 'The same, able to reach the internet and your own network',
        options: { network: true },
      },
    ],
    requires: { option: 'image', prompt: 'The image to start from, such as docker.io/library/node:22' },
    projectOptions: { image: 'image' },
    endpoint: (_, environment) =>
      Object.fromEntries(ENGINE_VARIABLES.map((name) => [name, environment[name]])),
    withEnvironment: (environment) =>
      createContainerProvider({ ...context, environment }, host, pauseFailures),
    resolveOptions: containerOptions,
    async traits(options) {
      const { network } = containerOptions(options);
      return {
        isolated: true,
        isolation: `a container with no mounted folder, and ${network ? 'an open network' : 'network by permission'}`,
        capabilities: [
          ...GATEWAY_CAPABILITIES,
          'pause',
          'templates',
          'ports',
          ...(network ? [] : (['network', 'secrets'] as const)),
        ],
      };
    },

    optionsFor: (tools) => ({ image: imageFor(tools) }),
    examine: (options, signal) => examineEngine(context, containerOptions(options), signal),

    async prepareImage(ref, source, operation) {
      const { engine } = await Engine.choose(
        context,
        enginesOf(containerOptions(ref.options)),
        operation.signal,
      );
      return prepareImage(engine, source, operation);
    },

    async create(ref, operation, choice) {
      const { signal, progress, log } = operation;
      const options = containerOptions({ ...ref.options, ...(choice && { image: choice.image }) });
      if (!options.image) {
        throw new SandpiperError(
          'usage',
          'A container needs an image. Name one with --image, or in the setting sandpiper.container.image. ' +
            'With --devcontainer or --dockerfile, the folder describes it.',
        );
      }
      progress('Looking for a container engine');
      const { engine, store } = await Engine.choose(context, enginesOf(options), signal);
      if (!choice) await fetchImage(engine, options.image, operation);
      progress('Starting the container');
      await writeStored(fileOf(ref), FORMAT, { engine: engine.name, store });
      const flags = choice ? describedFlags(engine, choice.user) : [];
      const { id, limits } = await createLimited(engine, ref, options, flags);
      log(limits.summary);
      if (limits.warning) context.warn(limits.warning);
      log(`${engine.label} has started the container ${id}, from ${options.image}.`);
      return id;
    },

    find,

    placeFolder: (_ref, _sandbox, name) => Promise.resolve({ root: `/${name}` }),

    async diskUse(ref) {
      const { engine, id } = await placeOf(ref);
      const args = ['container', 'inspect', '--size', '--format={{.SizeRw}}', id];
      return z.coerce.number().parse(await engine.run('measure the container', args));
    },

    async connect(ref, { signal }) {
      const { engine, id } = await placeOf(ref);
      const gateway = engine.gateway(host, id);
      const explain = (words: string) =>
        new SandpiperError('unavailable', `${engine.label} could not enter the container (${words}).`);
      const controlShell = await ControlShell.open(await gateway.start(RUN_FIRST_LINE), explain, signal);
      const shell = (await controlShell.run('command -v bash')).code === 0 ? 'bash' : '/bin/sh';
      // No login shell: Debian's profile would replace the PATH that the image has set.
      const site = {
        root: ROOT,
        shell,
        folder: AGENT_FOLDER,
        stages: true,
        installation: context.installation(),
        // A pause closes the link, which only the agent's terminals outlive.
        needAgent: ['ports', 'network', 'pause'] as const,
      };
      const sandbox = await connectThrough(gateway, controlShell, site, signal);
      return Object.assign(sandbox, { lacks: { pause: pauseFailures.get(ref.identity), ...sandbox.lacks } });
    },

    // A pause frees no memory here, so it is never worth stopping a program for. Session 1 is the first process's.
    isOwnProcess: ({ name, session }) => session === 1 || isAgent(name),

    async pause(ref) {
      const { engine, id } = await placeOf(ref);
      await engine.run('pause the container', ['pause', id]).catch((error: unknown) => {
        // Otherwise an idle sandbox would lose its link to another try every half minute.
        pauseFailures.set(ref.identity, messageOf(error));
        throw error;
      });
    },

    async start(ref, { signal }) {
      const { engine, id } = await placeOf(ref);
      const [found] = await inspect(engine, [id]);
      if (found?.state === 'running') return;
      await engine.run('start the container', [found?.state === 'paused' ? 'unpause' : 'start', id], {
        signal,
      });
    },

    async destroy(ref) {
      if (!ref.id) return;
      const { engine, id } = await placeOf(ref);
      try {
        await removeContainer(engine, id);
      } catch (error) {
        const found = await find(ref).catch(() => undefined);
        if (!found || found.some((candidate) => candidate.id === id)) throw error;
      }
    },
  };
  return { ...provider, templates: containerTemplates(provider, placeOf) };
}
