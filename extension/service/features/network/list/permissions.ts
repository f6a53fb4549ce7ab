import type { NetworkEntry } from '../../../../client/model';
import { entryFor, isListed, portsListed, type Target } from '../../../contract/hosts';
import type { Preset } from './presets';

/** What one sandbox may reach, as of one moment. */
export class Permissions {
  readonly entries: NetworkEntry[];
  /** All that the entries stand for. */
  readonly hosts: string[];
  private readonly chosen: Preset[];

  constructor(
    given: Omit<NetworkEntry, 'hosts'>[],
    private readonly presets: readonly Preset[],
  ) {
    const presetOf = ({ entry, source }: (typeof given)[number]) =>
      source === 'secret' ? undefined : presets.find(({ name }) => name === entry);
    this.entries = given.map((one) => ({ ...one, hosts: presetOf(one)?.hosts ?? [one.entry] }));
    this.hosts = [...new Set(this.entries.flatMap(({ hosts }) => hosts))];
    this.chosen = given.flatMap((one) => presetOf(one) ?? []);
  }

  /** What points tools at the mirrors of its presets. */
  get variables(): Record<string, string> {
    return Object.fromEntries(this.chosen.flatMap(({ variables }) => Object.entries(variables)));
  }

  allows(target: Target): boolean {
    return isListed(this.hosts, target);
  }

  portsOf(host: string): number[] {
    return portsListed(this.hosts, host);
  }

  isMirror(target: Target): boolean {
    return this.chosen.some(({ mirrors }) => isListed(mirrors, target));
  }

  /** The entry to offer for a target that is not allowed. A registry's hosts come together. */
  entryToOffer(target: Target): string {
    return this.presets.find(({ hosts }) => isListed(hosts, target))?.name ?? entryFor(target);
  }

  hostsOf(entry: string): string[] {
    return this.presets.find(({ name }) => name === entry)?.hosts ?? [entry];
  }
}
