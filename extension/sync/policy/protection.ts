// What a sandbox must not reach on this computer: configuration that acts by itself, and by way of links.
import { ancestorsOf, joinPath, parentOf } from '../../sandbox/paths';
import type { Side } from '../../sandbox/sync';
import { isLeaf, SIDES, type Seen } from '../state/entries';
import type { PathTable } from '../state/path-table';
import { isHostConfiguration } from './host-configuration';
import { fold, isGitName, isSecretName, looksLikeRepository } from './names';

/** How many links one link may lead through, on all its possible ways together. */
const MAX_HOPS = 40;

const LEAVES = 'is a link that may lead out of the folder';
const PROTECTED = 'is a link to something that a sandbox must not reach';

interface HoldRule {
  holdReason(path: string): string | undefined;
}

/** Remembers what it has worked out, so it is good only while the tables stay as they are. */
export class Protection {
  private readonly repositories = new Map<string, boolean>();
  private readonly spellings = new Map<string, Map<string, Set<string>>>();
  private intermediateLinks: Set<string> | undefined;

  /** `targets` knows what held names lead to, and `markers` what would hide a folder from sync. */
  constructor(
    private readonly sides: Record<Side, PathTable<Seen>>,
    private readonly holds: { targets?: HoldRule; markers?: HoldRule } = {},
  ) {}

  /** Why a sandbox's change to this path needs the user's word. */
  holdReason(path: string): string | undefined {
    if (path.split('/').some(isHostConfiguration))
      return 'Programs on this computer may act on this file by themselves';
    if (this.isInRepository(path))
      return 'It is part of a bare git repository, whose configuration git would obey';
    return this.holds.targets?.holdReason(path) ?? this.holds.markers?.holdReason(path);
  }

  /** Why a link must not travel. */
  linkRefusal(path: string, target: string, from: Side): string | undefined {
    const refusal = this.trace(path, target, from, []);
    if (refusal || from === 'local') return refusal;
    this.intermediateLinks ??= this.findIntermediateLinks();
    return this.intermediateLinks.has(path) ? 'is a link that would lead another one astray' : undefined;
  }

  /** A link that dangles harmlessly today can be turned outwards by a later one on its way. */
  private findIntermediateLinks(): Set<string> {
    const intermediateLinks = new Set<string>();
    for (const [path, seen] of this.sides.local.below()) {
      const hops: string[] = [];
      if (seen.kind !== 'link' || !this.trace(path, seen.target, 'sandbox', hops)) continue;
      for (const hop of hops) if (hop !== path) intermediateLinks.add(hop);
    }
    return intermediateLinks;
  }

  /** Follows a link through the others, as either side has them, and adds each to `hops`. */
  private trace(path: string, target: string, from: Side, hops: string[]): string | undefined {
    const follow = (link: string, text: string, rest: string[]): string | undefined => {
      if (hops.push(link) > MAX_HOPS) return 'is a link that leads in a circle, or through too many others';
      if (/^\/|[\\:]/.test(text)) return LEAVES;
      const names = text.split('/').filter((name) => name !== '' && name !== '.');
      let folder = parentOf(link);
      // Only a leading `..` is safe: it climbs real folders, while a later one climbs from wherever a link led.
      for (; names[0] === '..'; names.shift()) {
        if (folder === '') return LEAVES;
        folder = parentOf(folder);
      }
      if (names.some((name) => fold(name) === '')) return LEAVES;
      // `name~1` may be the short name of anything.
      if (names.some((name) => isGitName(name) || isSecretName(name) || /~\d/.test(name))) return PROTECTED;
      return walk(folder, [...names, ...rest]);
    };

    const walk = (folder: string, [name, ...rest]: string[]): string | undefined => {
      if (name === undefined)
        return folder !== '' && this.opensWay(path, folder, from) ? PROTECTED : undefined;
      const spellings = this.spellingsIn(folder).get(fold(name));
      if (!spellings) return walk([joinPath(folder, name), ...rest].join('/'), []);
      for (const spelling of spellings) {
        const next = joinPath(folder, spelling);
        const local = this.sides.local.get(next);
        const unlisted = local && !isLeaf(local) && !this.sides.local.children(next);
        if (from === 'sandbox' && unlisted && rest.length > 0) return LEAVES;
        const targets = new Set(
          [local, this.sides.sandbox.get(next)].map((seen) =>
            seen?.kind === 'link' ? seen.target : undefined,
          ),
        );
        for (const text of targets) {
          const refusal = text === undefined ? walk(next, rest) : follow(next, text, rest);
          if (refusal) return refusal;
        }
      }
      return undefined;
    };

    return follow(path, target, []);
  }

  /** A link within `node_modules` to another place in one, as in `.bin`, is held itself and opens no new way. */
  private opensWay(link: string, end: string, from: Side): boolean {
    const around = new Set(parentOf(link).split('/').map(fold));
    const isNew = (name: string) => isHostConfiguration(name) && !around.has(fold(name));
    if (end.split('/').some(isNew) || this.isInRepository(end)) return true;
    // The user's own links are what makes a target held in the first place.
    return from === 'sandbox' && !!this.holds.targets?.holdReason(end) && !this.holdReason(link);
  }

  private isInRepository(path: string): boolean {
    return ['', path, ...ancestorsOf(path)].some((folder) => this.isRepository(folder));
  }

  private *namesIn(folder: string): Iterable<string> {
    for (const side of SIDES) yield* this.sides[side].children(folder)?.keys() ?? [];
  }

  private isRepository(folder: string): boolean {
    let answer = this.repositories.get(folder);
    if (answer === undefined)
      this.repositories.set(folder, (answer = looksLikeRepository(this.namesIn(folder))));
    return answer;
  }

  private spellingsIn(folder: string): Map<string, Set<string>> {
    let spellings = this.spellings.get(folder);
    if (!spellings) {
      spellings = new Map();
      for (const name of this.namesIn(folder)) {
        spellings.set(fold(name), (spellings.get(fold(name)) ?? new Set<string>()).add(name));
      }
      this.spellings.set(folder, spellings);
    }
    return spellings;
  }

  /** Another name in the folder that a disk may take for this one. */
  twinOf(folder: string, name: string, side: Side): string | undefined {
    const spellings = [...(this.spellingsIn(folder).get(fold(name)) ?? [])];
    return spellings.find((other) => other !== name && this.sides[side].children(folder)?.has(other));
  }
}
