import type { BootRequest, SandboxInfo } from '../../client/api';
import { isSameName } from '../../sandbox/text';
import type { ServiceClient } from '../../client/service-client';
import { SandpiperError } from '../../sandbox/errors';

export interface AgentSetup {
  service: () => Promise<ServiceClient>;
  /** The real path of the folder that the server was started in. */
  folder: string;
  /** Names of sandboxes that the user hands over. */
  given: string[];
  /** The user chooses this, never the agent. */
  provider: () => Promise<Pick<BootRequest, 'provider' | 'defaults'>>;
}

const MOST_BOOTED = 4;

/** Which sandboxes an agent may use. It is checked anew for each call, by identity and not by name. */
export class Allowance {
  private readonly identities: string[] = [];
  private booting = 0;

  private constructor(private readonly setup: AgentSetup) {}

  static async open(setup: AgentSetup): Promise<Allowance> {
    const allowance = new Allowance(setup);
    for (const name of setup.given) {
      const sandbox = (await allowance.all()).find((one) => isSameName(one.name, name));
      if (!sandbox)
        throw new SandpiperError('not-found', `There is no sandbox named ${JSON.stringify(name)}.`);
      allowance.identities.push(allowance.checked(sandbox).identity);
    }
    return allowance;
  }

  async usable(): Promise<SandboxInfo[]> {
    return (await this.all()).filter(({ identity }) => this.identities.includes(identity));
  }

  /** The name of the one that is asked for, or else of the newest. */
  async pick(name?: string): Promise<string> {
    const usable = await this.usable();
    const sandbox = name === undefined ? usable.at(-1) : usable.find((one) => one.name === name);
    if (sandbox) return this.checked(sandbox).name;
    const hint = usable.length
      ? `You can use: ${usable.map((one) => one.name).join(', ')}.`
      : 'Call boot first.';
    throw new SandpiperError(
      'refused',
      `You have no sandbox${name === undefined ? '' : ` named ${name}`}. ${hint}`,
    );
  }

  async boot(signal: AbortSignal): Promise<string> {
    const { folder, provider, given } = this.setup;
    this.booting++;
    try {
      if ((await this.usable()).length + this.booting > given.length + MOST_BOOTED) {
        throw new SandpiperError(
          'refused',
          `You have booted ${MOST_BOOTED} sandboxes, which is the most. Use one of them.`,
        );
      }
      const client = await this.setup.service();
      const request = {
        ...(await provider()),
        sync: { folder, mode: 'review' },
        onlyIsolated: true,
      } as const;
      const { name, identity } = await client.task({ signal }, (task) => client.call.boot(request, task));
      this.identities.push(identity);
      return name;
    } finally {
      this.booting--;
    }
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
