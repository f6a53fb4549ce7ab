import type { NetworkAnswer, NetworkEntry } from '../../../../client/model';
import { SandpiperError } from '../../../../sandbox/errors';
import { parseEntry, type Target } from '../../../contract/hosts';
import type { SandboxContext } from '../../../contract/sandbox-context';
import type { Grants } from './grants';
import { Permissions } from './permissions';
import { presetsFor } from './presets';
import { Questions } from './questions';

export interface ListUses {
  grants: Grants;
  ask: (entry: string, hosts: string[]) => Promise<NetworkAnswer | undefined>;
  /** Enforces a change, also in the other sandboxes of the folder. */
  onDidChange: () => Promise<void>;
}

type Sandbox = Pick<SandboxContext, 'name' | 'record' | 'update' | 'log' | 'environment'>;

/** One sandbox's list: its own entries, its folder's, the hosts of its secrets, and the user's answers. */
export class NetworkList {
  private readonly answers = new Map<string, 'once' | 'deny'>();
  private readonly questions: Questions;
  private loaded?: Promise<Permissions>;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly uses: ListUses,
  ) {
    this.questions = new Questions(
      async (entry) => uses.ask(entry, (await this.permissions).hostsOf(entry)),
      async (entry, answer) => {
        if (answer === 'always') return this.allow([entry]);
        this.answers.set(entry, answer);
        await uses.onDidChange();
      },
    );
  }

  get permissions(): Promise<Permissions> {
    return this.loaded ?? this.reload();
  }

  get denied(): string[] {
    return this.answered('deny');
  }

  reload(): Promise<Permissions> {
    return (this.loaded = this.load());
  }

  /** Asks the user about a target that is not allowed. Returns what is allowed after that. */
  async request(target: Target): Promise<Permissions> {
    const permissions = await this.permissions;
    if (permissions.allows(target)) return permissions;
    const entry = permissions.entryToOffer(target);
    if (!this.answers.has(entry)) await this.questions.ask(entry);
    return this.permissions;
  }

  forgetAnswers(): void {
    this.answers.clear();
    this.loaded = undefined;
  }

  async allow(given: string[]): Promise<void> {
    const entries = given.map(parseEntry);
    const folder = this.sharedFolder;
    const add = (earlier: string[]) => [...new Set([...earlier, ...entries])];
    if (folder) await this.uses.grants.change(folder, add);
    else await this.sandbox.update(({ allowedHosts }) => ({ allowedHosts: add(allowedHosts) }));
    for (const entry of entries) this.answers.delete(entry);
    this.sandbox.log.write(`Network: added ${entries.join(', ')} to the list.`);
    await this.uses.onDidChange();
  }

  async revoke(given: string[]): Promise<void> {
    const entries = given.map(parseEntry);
    const isRevoked = (entry: string) => entries.includes(parseEntry(entry));
    const remaining = (await this.reload()).entries.filter(
      ({ entry, source }) => source === 'secret' || !isRevoked(entry),
    );
    for (const entry of entries) this.refuseIfImplied(entry, remaining);

    const folder = this.sharedFolder;
    const remove = (earlier: string[]) => earlier.filter((entry) => !isRevoked(entry));
    if (folder) await this.uses.grants.change(folder, remove);
    await this.sandbox.update(({ allowedHosts }) => ({ allowedHosts: remove(allowedHosts) }));
    for (const entry of [...this.answers.keys()].filter(isRevoked)) this.answers.delete(entry);
    this.sandbox.log.write(`Network: took ${entries.join(', ')} off the list.`);
    await this.uses.onDidChange();
  }

  /** A host that a preset or a secret still allows would seem revoked, and stay reachable. */
  private refuseIfImplied(host: string, remaining: NetworkEntry[]): void {
    const { entry, secret } = remaining.find(({ hosts }) => hosts.includes(host)) ?? {};
    if (entry === undefined) return;
    const reason = secret
      ? `for the secret ${secret}. Remove that first: sandpiper secret ${this.sandbox.name} --remove ${secret}`
      : `as part of ${entry}. Revoke that, and allow those of its hosts that you need.`;
    throw new SandpiperError('refused', `${host} is allowed ${reason}`);
  }

  /** The folder whose lasting entries it has, and adds to. A coding agent's sandbox does neither. */
  private get sharedFolder(): string | undefined {
    const { sync, agent } = this.sandbox.record;
    return agent ? undefined : sync?.folder;
  }

  private async load(): Promise<Permissions> {
    const folder = this.sharedFolder;
    const granted = folder ? await this.uses.grants.of(folder) : [];
    const { allowedHosts, secrets = [] } = this.sandbox.record;
    const lasting = new Set([...allowedHosts, ...granted]);
    const once = this.answered('once').filter((entry) => !lasting.has(entry));
    const entries = [
      ...[...lasting].map((entry) => ({ entry, source: 'list' as const })),
      ...once.map((entry) => ({ entry, source: 'once' as const })),
      ...secrets.flatMap(({ name, hosts }) =>
        hosts.map((host) => ({ entry: parseEntry(host), source: 'secret' as const, secret: name })),
      ),
    ];
    return new Permissions(entries, presetsFor(this.sandbox.environment));
  }

  private answered(answer: 'once' | 'deny'): string[] {
    return [...this.answers].flatMap(([entry, given]) => (given === answer ? [entry] : []));
  }
}
