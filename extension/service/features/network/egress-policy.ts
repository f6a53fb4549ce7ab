import { networkInterfaces } from 'node:os';
import type { Duplex } from 'node:stream';
import type { NetworkAnswer, NetworkAttempt } from '../../../client/model';
import { messageOf } from '../../../sandbox/errors';
import { atMost } from '../../../sandbox/waiting';
import type { Dialer } from './dialer';
import { entryFor, isAddress, isListed, isPublic, plainAddress, type Target } from './hosts';

export interface NetworkList {
  listed: () => Promise<string[]>;
  /** Undefined when nobody answers. */
  ask: (entry: string) => Promise<NetworkAnswer | undefined>;
  allowAlways: (entry: string) => Promise<void>;
  note: (attempt: Omit<NetworkAttempt, 'time'>) => void;
}

/** Why a connection was not made. The message goes back to the program that asked. */
export class Denial extends Error {
  constructor(
    readonly outcome: Exclude<NetworkAttempt['outcome'], 'allowed'>,
    message: string,
  ) {
    super(message);
  }
}

/** A request waits this long for the user, so that a prompt answer spares running the command again. */
const ANSWER_MS = 20_000;
/** A sandbox cannot bury the user in prompts. */
const OPEN_QUESTIONS = 3;

/** Decides on each connection of one sandbox, and makes those that are allowed. */
export class EgressPolicy {
  private readonly answers = new Map<string, NetworkAnswer>();
  private readonly questions = new Map<string, Promise<void>>();

  constructor(
    private readonly list: NetworkList,
    private readonly dialer: Dialer,
  ) {}

  /** Throws a `Denial`. */
  async open(target: Target): Promise<Duplex> {
    const entry = entryFor(target);
    try {
      const connection = await this.connect(target, await this.addressesOf(target));
      this.list.note({ target: entry, outcome: 'allowed' });
      return connection;
    } catch (error) {
      const denial = error instanceof Denial ? error : new Denial('failed', `${entry}: ${messageOf(error)}`);
      this.list.note({ target: entry, outcome: denial.outcome, detail: denial.message });
      throw denial;
    }
  }

  forget(entries: string[]): void {
    for (const entry of entries) this.answers.delete(entry);
  }

  private async addressesOf(target: Target): Promise<string[]> {
    const { host, port } = target;
    const entry = entryFor(target);
    const listed = await this.list.listed();
    const isReachable = (address: string) => isExternal(address) || isListed(listed, { host: address, port });
    const refusal = () =>
      new Denial(
        'refused',
        `${entry} is on this computer or its private network, and is not listed by address.`,
      );

    // No prompt can grant such an address.
    if (isAddress(host) && !isReachable(host)) throw refusal();
    // A look-up carries a name of the sandbox's choosing to the outside, so it waits for permission too.
    if (!isListed(listed, target) && !(await this.isGranted(entry))) {
      throw new Denial('blocked', `${entry} is not on this sandbox's network list.`);
    }
    const addresses = isAddress(host) ? [host] : (await this.dialer.resolve(host)).map(plainAddress);
    if (!addresses.some(isReachable)) throw refusal();
    return addresses.filter(isReachable);
  }

  /** To the addresses that were checked: the name is not looked up again. */
  private async connect({ port }: Target, [address = '', ...others]: string[]): Promise<Duplex> {
    try {
      return await this.dialer.connect(address, port);
    } catch (error) {
      if (others.length === 0) throw error;
      return this.connect({ host: address, port }, others);
    }
  }

  private async isGranted(entry: string): Promise<boolean> {
    if (!this.answers.has(entry) && !this.questions.has(entry) && this.questions.size < OPEN_QUESTIONS) {
      const question = this.ask(entry).finally(() => this.questions.delete(entry));
      this.questions.set(entry, question);
    }
    await atMost(ANSWER_MS, this.questions.get(entry) ?? Promise.resolve());
    return (this.answers.get(entry) ?? 'deny') !== 'deny';
  }

  private async ask(entry: string): Promise<void> {
    const answer = await this.list.ask(entry);
    if (answer === 'always') await this.list.allowAlways(entry);
    if (answer) this.answers.set(entry, answer);
  }
}

/** This computer's own public address reaches the same services as loopback. */
function isExternal(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return isPublic(address) && !own.some((one) => plainAddress(one.address) === address);
}
