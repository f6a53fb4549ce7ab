import { SandpiperError } from '../../sandbox/errors';
import type { Candidate, Provider, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { withAbortListener } from '../../sandbox/waiting';
import { Account, IDENTITY_FIELD, NAME_FIELD } from './account';
import { Snapshots } from './checkpoints';
import { EnvdClient } from './envd-client';
import { idOf, KEY_VARIABLE } from './failures';
import { renew, runningDetails } from './lifetime';
import { closeAllHosts, NetworkRules } from './network-rules';
import { DEFAULT_DOMAIN, e2bOptions } from './options';
import { pause, resume } from './pausing';
import { portUrls } from './ports';
import { ReconnectState } from './reconnect-state';
import { E2bSandbox } from './sandbox';
import { workspaceRoot } from './workspace';

interface Description {
  metadata?: Record<string, string>;
  state: Candidate['state'];
  endAt: Date | string;
}

function candidate(id: string, { metadata, state, endAt }: Description): Candidate {
  const expiry = state === 'running' && { expiresAt: new Date(endAt).getTime() };
  return { id, identity: metadata?.[IDENTITY_FIELD], state, ...expiry };
}

export function createE2bProvider(context: ProviderContext): Provider {
  const reconnectStates = new Map<string, ReconnectState>();
  const networkRules = new Map<string, NetworkRules>();
  const snapshots = new Snapshots(context);

  function accountOf({ options }: Pick<SandboxRef, 'options'>, signal?: AbortSignal): Promise<Account> {
    return Account.open(context, options, signal);
  }

  return {
    id: 'e2b',
    speed: 'remote',
    projectOptions: { template: 'template' },
    keyVariable: KEY_VARIABLE,
    endpoint: ({ domain = '' }, { E2B_DOMAIN, E2B_API_URL, E2B_SANDBOX_URL }) => ({
      E2B_DOMAIN: String(domain).trim() || E2B_DOMAIN?.trim() || DEFAULT_DOMAIN,
      E2B_API_URL,
      E2B_SANDBOX_URL,
    }),
    withEnvironment: (environment) => createE2bProvider({ ...context, environment }),
    startOptions: ['lifetimeMinutes'],
    variants: [
      {
        label: 'E2B',
        description: "A microVM in E2B's cloud, without internet",
        options: { internet: false },
      },
      {
        label: 'E2B with internet',
        description: 'The same, able to reach any site',
        options: { internet: true },
      },
    ],

    resolveOptions(given) {
      const options = e2bOptions(given);
      return e2bOptions({
        ...options,
        domain: options.domain || context.environment().E2B_DOMAIN || DEFAULT_DOMAIN,
      });
    },

    traits: async (options) => ({
      isolated: true,
      isolation: "a microVM in E2B's cloud",
      capabilities: [
        'nativeSyncIn',
        'nativeSyncOut',
        'concurrentSync',
        'watch',
        'streamingOutput',
        'duplexCommands',
        'independentCommands',
        'persistentTerminals',
        'reconnect',
        'pause',
        'checkpoint',
        'ports',
        ...(options.internet ? [] : (['network'] as const)),
      ],
    }),

    async create(ref, { signal, progress, log }) {
      // Cancelled halfway, it might come into being after the caller has looked for what is left.
      const account = await accountOf(ref);
      const throwIfCancelled = () => {
        if (signal.aborted) throw new SandpiperError('cancelled', 'The boot was cancelled.');
      };
      throwIfCancelled();
      progress('Creating the sandbox at E2B');
      const id = await account.create(ref);
      log(`Created the E2B sandbox ${printable(id)}.`);
      throwIfCancelled();
      return id;
    },

    async find(ref) {
      const account = await accountOf(ref);
      // A list may lag, and an adopted sandbox does not carry our identity, so the id is asked for as well.
      const [listed, details] = await Promise.all([
        account.list({ [IDENTITY_FIELD]: ref.identity }),
        ref.id ? account.details(ref.id) : undefined,
      ]);
      const others = listed.filter(({ sandboxId }) => sandboxId !== ref.id);
      return [
        ...(details ? [candidate(details.sandboxID, details)] : []),
        ...others.map((info) => candidate(info.sandboxId, info)),
      ];
    },

    async connect(ref, { signal }) {
      const id = idOf(ref);
      const account = await accountOf(ref, signal);
      const details = await runningDetails(account, id);
      const envd = await account.envd(details);
      if (!envd.commands.supportsStdinClose) {
        throw new SandpiperError(
          'unsupported',
          'This E2B template is too old. Rebuild it, then boot a new sandbox.',
        );
      }
      const client = new EnvdClient(envd);
      const cancel = () => client.close(new SandpiperError('cancelled', 'Connecting was cancelled.'));
      const open = async () => {
        const reconnectState = reconnectStates.get(id) ?? new ReconnectState(ref.identity);
        reconnectStates.set(id, reconnectState);
        const sandbox = new E2bSandbox(
          client,
          await workspaceRoot(client, ref.folder),
          reconnectState,
          portUrls(envd, details),
        );
        await sandbox.open();
        return sandbox;
      };
      return withAbortListener(signal, cancel, open).catch((error: unknown) => {
        throw client.lose(error);
      });
    },

    async start(ref, { signal, progress }) {
      progress('Resuming the sandbox at E2B');
      const cancellable = await accountOf(ref, signal);
      const details = await cancellable.existing(ref);
      if (details.state === 'running') return;
      const account = await accountOf(ref);
      await resume(cancellable, details.sandboxID).catch(async (error: unknown) => {
        // It may have resumed all the same.
        await closeAllHosts(account, ref, details).catch(() => {});
        throw error;
      });
      await closeAllHosts(account, ref, details).catch(async (error: unknown) => {
        // It must not run on with hosts that may have been revoked.
        await pause(account, details).catch(() => {});
        throw error;
      });
    },

    async pause(ref, { signal, progress }) {
      progress('Pausing the sandbox at E2B');
      const account = await accountOf(ref, signal);
      const details = await account.existing(ref);
      if (details.state === 'running') await closeAllHosts(account, ref, details);
      await pause(account, details);
    },

    async destroy(ref) {
      if (!ref.id) return;
      await (await accountOf(ref)).delete(ref.id);
      reconnectStates.delete(ref.id);
      networkRules.delete(ref.id);
    },

    async renew(ref) {
      const account = await accountOf(ref);
      const renewal = await renew(account, idOf(ref));
      await networkRules.get(idOf(ref))?.send(account, ref);
      return renewal;
    },

    async allowHosts(ref, entries) {
      const rules = networkRules.get(idOf(ref)) ?? new NetworkRules();
      networkRules.set(idOf(ref), rules);
      rules.set(entries);
      await rules.send(await accountOf(ref), ref);
    },

    checkpoints: snapshots,
    release: () => snapshots.removeUnwanted(),

    async list(options) {
      return (await (await accountOf({ options })).list()).map((info) => ({
        ...candidate(info.sandboxId, info),
        label: printable(`${info.metadata[NAME_FIELD] ?? info.name ?? info.templateId} (${info.sandboxId})`),
      }));
    },
  };
}
