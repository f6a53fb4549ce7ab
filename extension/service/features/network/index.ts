import type { NetworkAttempt, NetworkStatus } from '../../../client/model';
import { call, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { parseEntry } from '../../contract/hosts';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { InspectionFeature } from '../inspection';
import type { SecretsFeature } from '../secrets';
import type { TrustFeature } from '../trust';
import { Grants } from './list/grants';
import type { Dialer } from './outside/dialer';
import { SandboxNetwork } from './sandbox-network';

export { SYSTEM_DIALER, type Dialer } from './outside/dialer';

const MOST_NAMED = 10;

type Service = Pick<ServiceContext, 'home' | 'clients' | 'sandbox' | 'sandboxes' | 'perSandbox'>;

interface Uses {
  dialer: Dialer;
  secrets: Pick<SecretsFeature, 'of' | 'onDidChange'>;
  trust: Pick<TrustFeature, 'trustedFor'>;
  inspection: InspectionFeature;
}

export function networkFeature(service: Service, { dialer, secrets, trust, inspection }: Uses) {
  const grants = new Grants(service.home);
  const networks = service.perSandbox(
    (sandbox): SandboxNetwork =>
      new SandboxNetwork(sandbox, {
        ...{ grants, dialer, secrets: secrets.of(sandbox) },
        trusted: () => trust.trustedFor(sandbox),
        eavesdrop: (host) => inspection.of(sandbox).eavesdrop(host),
        ask: (entry, hosts) => ask(sandbox.name, entry, hosts),
        onDidChange: () => enforce(sandbox),
      }),
  );
  secrets.onDidChange((sandbox) => networks.of(sandbox).enforce());

  /** Only a window is asked: a command line's input belongs to its command. */
  async function ask(name: string, entry: string, hosts: string[]) {
    const answer = await service.clients.window?.remote
      .askNetwork(name, entry, { hosts })
      .catch(() => undefined);
    return (['once', 'always', 'deny'] as const).find((known) => known === answer);
  }

  async function networkOf(name: string): Promise<SandboxNetwork> {
    const sandbox = service.sandbox(name);
    await sandbox.require('network', 'have a network list');
    return networks.of(sandbox);
  }

  /** The sandboxes of one folder share what is allowed for good. */
  async function enforce(changed: SandboxContext): Promise<void> {
    const folder = changed.record.sync?.folder;
    const affected = service.sandboxes.filter(
      (one) => one === changed || (folder && one.record.sync?.folder === folder),
    );
    await Promise.all(affected.map((sandbox) => networks.of(sandbox).enforce()));
  }

  const refusedSince = (sandbox: SandboxContext, time: number): NetworkAttempt[] =>
    networks
      .of(sandbox)
      .attempts.stoppedSince(time)
      .filter(({ outcome }) => outcome !== 'failed')
      .slice(0, MOST_NAMED);

  const feature = {
    calls: {
      /** Every attempt is in the sandbox's log. Never wakes. */
      network: call([text], async ([name]): Promise<NetworkStatus> => {
        const { list, attempts } = await networkOf(name);
        const { entries, hosts } = await list.permissions;
        const allowed = [...new Set([...entries.map(({ entry }) => entry), ...hosts])];
        return { allowed, attempts: attempts.latest, entries, denied: list.denied, totals: attempts.totals };
      }),
      /** An entry is a preset, or a host, `*.domain` or an address, for ports 80 and 443 unless it ends in `:PORT`. */
      allowHosts: call([text, texts], async ([name, entries]) => (await networkOf(name)).list.allow(entries)),
      /** Throws `usage` unless each could be on the list. */
      checkHosts: call([texts], ([entries]) => entries.forEach(parseEntry)),
      revokeHosts: call([text, texts], async ([name, entries]) =>
        (await networkOf(name)).list.revoke(entries),
      ),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** Undefined if its connections have not passed through this service. */
    trafficOf(sandbox: SandboxContext) {
      const { sight, attempts } = networks.of(sandbox);
      return sight && { ...sight, totals: attempts.totals, forgotten: attempts.forgotten };
    },
    blockedSince: (sandbox: SandboxContext, time: number) =>
      refusedSince(sandbox, time).map(({ target }) => target),
    /** Sentences for the end of a command. A `temporary` sandbox is gone by the time that they are read. */
    describeRefusals(sandbox: SandboxContext, since: number, temporary: boolean): string[] {
      const refusals = refusedSince(sandbox, since);
      const targets = refusals.flatMap(({ target, allowWith }) => (allowWith ? [target] : []));
      const entries = [...new Set(refusals.flatMap(({ allowWith }) => allowWith ?? []))];
      const remedy = temporary
        ? `add ${entries.map((entry) => `--allow ${entry}`).join(' ')}`
        : `sandpiper network ${sandbox.name} --allow ${entries.join(' ')}`;
      const portHint = refusals.some(({ byName }) => byName) ? ' (with :PORT unless that is 80 or 443)' : '';
      return [
        ...(targets.length > 0 ? [`Blocked: ${targets.join(' ')}. To allow${portHint}: ${remedy}`] : []),
        ...refusals.flatMap(({ allowWith, detail }) => (allowWith ? [] : (detail ?? []))),
      ];
    },
  };
}

export type NetworkFeature = ReturnType<typeof networkFeature>;
