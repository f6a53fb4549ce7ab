import type { BootRequest, BootResult, SandboxInfo } from '../../client/api';
import { requireSandbox } from '../../client/find-sandbox';
import { isSameName } from '../../sandbox/text';
import type { ServiceClient } from '../../client/service-client';
import { hasCode, SandpiperError } from '../../sandbox/errors';

export interface AgentSetup {
  service: () => Promise<ServiceClient>;
  /** The real path of the folder that the server was started in. */
  folder: string;
  /** Names of sandboxes that the user hands over. */
  given: string[];
  /** The user chooses these two, never the agent. */
  allowedHosts?: string[];
  provider: () => Promise<Pick<BootRequest, 'provider' | 'defaults'>>;
}

const MOST_BOOTED = 4;

/** Which sandboxes an agent may use. It is checked anew for each call, by identity and not by name. */
export class Allowance {
  private readonly given = new Set<string>();
  /** Those that this server has booted or taken over, with the connection that holds each. */
  private readonly held = new Map<string, ServiceClient>();
  private booting = 0;

  private constructor(
    private readonly setup: AgentSetup,
    private readonly agentName: () => string,
  ) {}

  /** `agentName` is known only once the agent has connected. */
  static async open(setup: AgentSetup, agentName: () => string): Promise<Allowance> {
    const allowance = new Allowance(setup, agentName);
    for (const name of setup.given) {
      const sandbox = await requireSandbox((await setup.service()).call, name);
      allowance.given.add(allowance.checked(sandbox).identity);
    }
    return allowance;
  }

  /** Those that it was given or holds. */
  async own(): Promise<SandboxInfo[]> {
    return (await this.all()).filter(({ identity }) => this.isOwn(identity));
  }

  /** What earlier servers left for the same agent, and then its own. The last is the default. */
  async usable(): Promise<SandboxInfo[]> {
    const { call } = await this.setup.service();
    // An older service remembers none.
    const left = await call.leftForAgent(this.setup.folder, this.agentName()).catch((): string[] => []);
    const all = await this.all();
    return [
      ...all.filter(({ identity }) => left.includes(identity) && !this.isOwn(identity)),
      ...all.filter(({ identity }) => this.isOwn(identity)),
    ];
  }

  /** The one that is asked for, or else the default. */
  async pick(name?: string): Promise<SandboxInfo> {
    const usable = await this.usable();
    const sandbox = name === undefined ? usable.at(-1) : usable.find((one) => isSameName(one.name, name));
    if (sandbox) {
      if (!this.given.has(this.checked(sandbox).identity)) await this.hold(sandbox.identity);
      return sandbox;
    }
    const hint = usable.length ? `You can use: ${namesOf(usable)}.` : 'Call boot first.';
    throw new SandpiperError(
      'refused',
      `You have no sandbox${name === undefined ? '' : ` named ${name}`}. ${hint}`,
    );
  }

  async boot(signal: AbortSignal): Promise<BootResult> {
    const { folder, provider, allowedHosts } = this.setup;
    const booting = ++this.booting;
    try {
      const booted = (await this.usable()).filter(({ identity }) => !this.given.has(identity));
      if (booted.length + booting > MOST_BOOTED) {
        const remedy = booted.length ? ` Use one of ${namesOf(booted)}, or ask the user to destroy one.` : '';
        throw new SandpiperError(
          'refused',
          `You have booted ${MOST_BOOTED} sandboxes, which is the most.${remedy}`,
        );
      }
      const client = await this.setup.service();
      const request = {
        ...(await provider()),
        sync: { folder, mode: 'review' },
        allowedHosts,
        onlyIsolated: true,
      } as const;
      const result = await client.task({ signal }, (task) => client.call.boot(request, task));
      await this.hold(result.identity);
      return result;
    } finally {
      this.booting--;
    }
  }

  private isOwn(identity: string): boolean {
    return this.given.has(identity) || this.held.has(identity);
  }

  /** Again after a restart of the service, which forgets who holds what. */
  private async hold(identity: string): Promise<void> {
    const client = await this.setup.service();
    if (this.held.get(identity) === client) return;
    await client.call.holdForAgent(identity, this.agentName()).catch((error: unknown) => {
      // Anything else, as from an older service, only keeps the next server from finding it.
      if (!hasCode(error, 'refused')) return;
      this.held.delete(identity);
      throw error;
    });
    this.held.set(identity, client);
  }

  private async all(): Promise<SandboxInfo[]> {
    return (await (await this.setup.service()).call.state()).sandboxes;
  }

  private checked(sandbox: SandboxInfo): SandboxInfo {
    const { name, capabilities, sync } = sandbox;
    const refuse = (why: string) => new SandpiperError('refused', `An agent cannot use ${name}: ${why}`);
    if (!capabilities.agents.available)
      throw refuse(sandbox.isolated ? capabilities.agents.reason : 'it is not isolated.');
    if (sync?.folder !== this.setup.folder) throw refuse(`it is not synced with ${this.setup.folder}.`);
    if (sync.mode !== 'review') throw refuse('it is not in review mode.');
    return sandbox;
  }
}

function namesOf(sandboxes: SandboxInfo[]): string {
  return sandboxes.map(({ name }) => name).join(', ');
}
