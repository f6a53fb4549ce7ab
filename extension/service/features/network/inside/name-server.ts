// Answers a sandbox's DNS queries. No name is looked up outside for this.
import { decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import { LOOPBACK, parseTarget } from '../../../contract/hosts';

const NO_SUCH_NAME = 3;
const TTL_SECONDS = 10;
/** A resolver asks for each kind of address at once. That counts as one look-up, until a kind is asked for again. */
const SAME_LOOKUP_MS = 250;
/** Only the loopback's addresses can be reached inside, so any other goes by a name. */
const ADDRESS_NAME = /^(\d+\.\d+\.\d+\.\d+)\.address\.internal$/;

interface Lookup {
  address: Promise<string | undefined>;
  answered: Set<string>;
}

export class NameServer {
  private readonly lookups = new Map<string, Lookup>();

  /** `addressOf` gives nothing for a host that is refused. */
  constructor(private readonly addressOf: (host: string) => Promise<string | undefined>) {}

  /** Throws if the query makes no sense. */
  async answer(query: Buffer): Promise<Buffer> {
    const { id, questions: [question] = [] } = decode(query);
    if (!question) throw new Error('The query asks nothing.');
    const { name, type } = question;
    const data = await this.lookUp(name.toLowerCase(), type);
    return encode({
      type: 'response',
      id,
      flags: RECURSION_DESIRED | RECURSION_AVAILABLE | (data ? 0 : NO_SUCH_NAME),
      questions: [question],
      answers: data && type === 'A' ? [{ type, name, ttl: TTL_SECONDS, data }] : [],
    });
  }

  private async lookUp(name: string, type: string): Promise<string | undefined> {
    if (/(^|\.)localhost$/.test(name)) return LOOPBACK;
    // These ask for the name of an address, which servers do as they start.
    if (/\.(in-addr|ip6)\.arpa$/.test(name) || name.includes(':')) return undefined;
    const host = parseTarget(name.replace(ADDRESS_NAME, '$1'), 443)?.host;
    if (!host) return undefined;
    const latest = this.lookups.get(host);
    const lookup = latest && !latest.answered.has(type) ? latest : this.begin(host);
    return lookup.address.finally(() => lookup.answered.add(type));
  }

  private begin(host: string): Lookup {
    const forget = () => this.lookups.get(host) === lookup && this.lookups.delete(host);
    const address = this.addressOf(host).finally(() => setTimeout(forget, SAME_LOOKUP_MS).unref());
    const lookup: Lookup = { address, answered: new Set() };
    this.lookups.set(host, lookup);
    return lookup;
  }
}
