import { SandpiperError } from '../../sandbox/errors';
import type { Candidate, Provider, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { withAbortListener } from '../../sandbox/waiting';
import { Account, type Details, IDENTITY_LABEL, NAME_LABEL, nameFor } from './account';
import { Client } from './client';
import { deleted, KEY_VARIABLE, notRunning } from './failures';
import { deletionTime, LifespanWarnings } from './lifespan';
import { apiUrlOf, daytonaOptions } from './options';
import { DaytonaSandbox } from './sandbox';
import { DaytonaSession } from './session';
import { openWorkspace } from './workspace';

/** Daytona does these to a sandbox without ending its programs. */
const BUSY = ['resizing', 'snapshotting', 'forking'];

/** Whatever is on its way up or down, or has failed, counts as stopped: `start` waits for it, or says why not. */
function stateOf({ state, desiredState }: Details): Candidate['state'] {
  if (state === 'started' || (BUSY.includes(state) && desiredState === 'started')) return 'running';
  return ['pausing', 'paused', 'resuming'].includes(state) ? 'paused' : 'stopped';
}

function candidateOf(details: Details): Candidate {
  const { id, labels } = details;
  return {
    id,
    identity: labels?.[IDENTITY_LABEL],
    state: stateOf(details),
    expiresAt: deletionTime(details),
  };
}

function idOf({ id }: SandboxRef): string {
  if (id === undefined) throw deleted();
  return id;
}

export function createDaytonaProvider(context: ProviderContext): Provider {
  const lifespans = new LifespanWarnings();
  const resolveOptions = (given: SandboxRef['options']) => daytonaOptions(given, context.environment());
  const accountOf = ({ options }: Pick<SandboxRef, 'options'>, signal?: AbortSignal) =>
    new Account(new Client(context), resolveOptions(options), signal);

  return {
    id: 'daytona',
    speed: 'remote',
    keyVariable: KEY_VARIABLE,
    endpoint: (options, environment) => ({ DAYTONA_API_URL: apiUrlOf(options, environment) }),
    withEnvironment: (environment) => createDaytonaProvider({ ...context, environment }),
    projectOptions: { template: 'snapshot' },
    variants: [
      { label: 'Daytona', description: "In Daytona's cloud, without internet", options: { internet: false } },
      {
        label: 'Daytona with internet',
        description: 'The same, able to reach what your Daytona plan allows',
        options: { internet: true },
      },
    ],
    resolveOptions,

    traits: async () => ({
      isolated: true,
      isolation: "a sandbox in Daytona's cloud",
      capabilities: [
        'nativeSyncIn',
        'nativeSyncOut',
        'concurrentSync',
        'independentCommands',
        'persistentTerminals',
        'reconnect',
        'pause',
      ],
    }),

    async create(ref, { signal, progress, log }) {
      const account = accountOf(ref, signal);
      progress('Creating the sandbox at Daytona');
      const id = await account.create(ref.identity, ref.name);
      log(`Created the Daytona sandbox ${printable(id)}.`);
      await account.start(id, progress);
      return id;
    },

    async find(ref) {
      const account = accountOf(ref);
      const [own, listed] = await Promise.all([
        account.details(ref.id ?? nameFor(ref.identity)),
        account.list({ [IDENTITY_LABEL]: ref.identity }),
      ]);
      // The list lags, so it only says which others to ask about.
      const others = listed
        .filter(({ id }) => id !== (own?.id ?? ref.id))
        .map(({ id }) => account.details(id));
      return [own, ...(await Promise.all(others))]
        .filter((details) => details !== undefined)
        .map(candidateOf);
    },

    async connect(ref, { signal }) {
      const account = accountOf(ref, signal);
      const details = await account.details(idOf(ref));
      if (!details) throw notRunning('it was deleted');
      if (stateOf(details) !== 'running') throw notRunning(`it is ${account.client.quote(details.state)}`);
      const session = new DaytonaSession(
        account.client,
        await account.toolboxAddress(details),
        `/tmp/.sandpiper-${ref.identity}`,
      );
      const cancel = () => session.close(new SandpiperError('cancelled', 'Connecting was cancelled.'));
      signal.throwIfAborted();
      const workspace = await withAbortListener(signal, cancel, () => openWorkspace(session, ref.folder));
      session.closed.throwIfAborted();
      return new DaytonaSandbox(session, workspace, () => account.keepAwake(details.id));
    },

    async start(ref, { signal, progress }) {
      progress('Starting the sandbox at Daytona');
      await accountOf(ref, signal).start(idOf(ref), progress);
    },

    /** Not every class of sandbox can keep its memory, but each can stop. */
    async pause(ref, { signal, progress }) {
      progress('Stopping the sandbox at Daytona');
      await accountOf(ref, signal).stop(idOf(ref));
    },

    async destroy(ref) {
      if (ref.id !== undefined) await accountOf(ref).delete(ref.id);
    },

    /** A lifespan cannot be extended past the organization's limit, so this only tells of it. */
    async renew(ref) {
      const details = await accountOf(ref).details(idOf(ref));
      return details && lifespans.check(details);
    },

    async list(options) {
      return (await accountOf({ options }).list()).map((details) => ({
        ...candidateOf(details),
        label: printable(`${details.labels?.[NAME_LABEL] ?? details.name} (${details.id})`),
      }));
    },
  };
}
