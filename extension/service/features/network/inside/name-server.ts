// Answers a sandbox's DNS queries. No name is looked up outside for this.
import { decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import { LOOPBACK, parseTarget } from '../../../contract/hosts';

const NO_SUCH_NAME = 3;
const TTL_SECONDS = 10;
/** A resolver asks for each kind of address at once. That counts as one look-up. */
const SAME_LOOKUP_MS = 250;
/** Only the loopback's addresses can be reached inside, so any other goes by a name. */
const ADDRESS_NAME = /^(\d+\.\d+\.\d+\.\d+)\.address\.internal$/;

export class NameServer {
  private readonly lookups = new Map<string, Promise<string | undefined>>();

  /** `addressOf` gives nothing for a host that is refused. */
  constructor(private readonly addressOf: (host: string) => Promise<string | undefined>) {}

  /** Throws if the query makes no sense. */
  async answer(query: Buffer): Promise<Buffer> {
    const { id, questions: [question] = [] } = decode(query);
    if (!question) throw new Error('The query asks nothing.');
    const { name, type } = question;
    const data = await this.lookUp(name.toLowerCase());
    return encode({
      type: 'response',
      id,
      flags: RECURSION_DESIRED | RECURSION_AVAILABLE | (data ? 0 : NO_SUCH_NAME),
      questions: [question],
      answers: data && type === 'A' ? [{ type, name, ttl: TTL_SECONDS, data }] : [],
    });
  }

  private async lookUp(name: string): Promise<string | undefined> {
    if (/(^|\.)localhost$/.test(name)) return LOOPBACK;
    // These ask for the name of an address, which servers do as they start.
    if (/\.(in-addr|ip6)\.arpa$/.test(name) || name.includes(':')) return undefined;
    const host = parseTarget(name.replace(ADDRESS_NAME, '$1'), 443)?.host;
    if (!host) return undefined;
    const forget = () => setTimeout(() => this.lookups.delete(host), SAME_LOOKUP_MS).unref();
    const lookup = this.lookups.get(host) ?? this.addressOf(host).finally(forget);
    this.lookups.set(host, lookup);
    return lookup;
  }
}
