import { call, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Dialer } from './dialer';
import { Grants } from './grants';
import { parseEntry } from './hosts';
import { SandboxNetwork } from './sandbox-network';

export { SYSTEM_DIALER, type Dialer } from './dialer';

type Service = Pick<ServiceContext, 'home' | 'clients' | 'sandbox' | 'sandboxes' | 'perSandbox'>;

export function networkFeature(service: Service, dialer: Dialer) {
  const grants = new Grants(service.home);
  const networks = service.perSandbox((sandbox) => new SandboxNetwork(sandbox, { grants, dialer, ask }));

  /** Only a window is asked: a command line's input belongs to its command. */
  async function ask(name: string, host: string) {
    const answer = await service.clients.window?.remote.askNetwork(name, host).catch(() => undefined);
    return (['once', 'always', 'deny'] as const).find((known) => known === answer);
  }

  async function networkOf(name: string): Promise<SandboxNetwork> {
    const sandbox = service.sandbox(name);
    await sandbox.require('network', 'have a network list');
    return networks.of(sandbox);
  }

  /** The sandboxes of one folder share what is allowed for good. */
  async function enforce(name: string, revoked: string[]): Promise<void> {
    const changed = service.sandbox(name);
    const folder = changed.record.sync?.folder;
    const affected = service.sandboxes.filter(
      (one) => one === changed || (folder && one.record.sync?.folder === folder),
    );
    await Promise.all(affected.map((sandbox) => networks.of(sandbox).enforce(revoked)));
  }

  const feature = {
    calls: {
      /** The latest attempts. All of them are in the sandbox's log. Never wakes. */
      network: call([text], async ([name]) => {
        const network = await networkOf(name);
        return { allowed: await network.listed(), attempts: network.attempts };
      }),
      /** An entry is a host, `*.domain` or an address, for ports 80 and 443 unless it ends in `:PORT`. */
      allowHosts: call([text, texts], async ([name, entries]) => {
        await (await networkOf(name)).allow(entries);
        await enforce(name, []);
      }),
      revokeHosts: call([text, texts], async ([name, entries]) => {
        await (await networkOf(name)).revoke(entries);
        await enforce(name, entries);
      }),
    },
  } satisfies Feature;
  return {
    ...feature,
    parseEntry,
    blockedSince: (sandbox: SandboxContext, time: number) => networks.of(sandbox).blockedSince(time),
  };
}

export type NetworkFeature = ReturnType<typeof networkFeature>;
