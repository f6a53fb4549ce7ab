// The ${…} variables of a devcontainer.json.
import { createHash } from 'node:crypto';
import path from 'node:path';

export const WORKSPACE = '/workspace';

/** Undefined leaves the reference as it is, for a shell or a later pass. */
type Lookup = (kind: string, name: string, fallback: string) => string | undefined;

function substitute(text: string, lookup: Lookup): string {
  return text.replace(/\$\{([^${}]*)\}/g, (reference, inner: string) => {
    const [kind = '', name = '', ...fallback] = inner.split(':');
    return lookup(kind, name, fallback.join(':')) ?? reference;
  });
}

/** Fills in all but `containerEnv`. This computer's variables count as unset, and are added to `withheld`. */
export function withFolderVariables(value: unknown, folder: string, withheld: Set<string>): unknown {
  const known = new Map([
    ['containerWorkspaceFolder', WORKSPACE],
    ['containerWorkspaceFolderBasename', path.posix.basename(WORKSPACE)],
    // The real path means nothing inside, and would give away the user's name.
    ['localWorkspaceFolder', WORKSPACE],
    ['localWorkspaceFolderBasename', path.basename(folder)],
    ['devcontainerId', createHash('sha256').update(folder).digest('hex').slice(0, 52)],
  ]);
  const lookup: Lookup = (kind, name, fallback) => {
    if (kind !== 'localEnv' && kind !== 'env') return known.get(kind);
    withheld.add(`\${${kind}:${name}}`);
    return fallback;
  };
  const visit = (part: unknown): unknown => {
    if (typeof part === 'string') return substitute(part, lookup);
    if (Array.isArray(part)) return part.map(visit);
    if (typeof part !== 'object' || part === null) return part;
    // An entry that only passes on a variable is left out, so that it does not blank the image's or the proxy's.
    const entries = Object.entries(part).flatMap(([key, given]) => {
      const filled = visit(given);
      return filled === '' && given !== '' ? [] : [[key, filled]];
    });
    return Object.fromEntries(entries);
  };
  return visit(value);
}

export function withContainerVariables(text: string, variables: Record<string, string>): string {
  return substitute(text, (kind, name, fallback) => {
    if (kind !== 'containerEnv') return undefined;
    return Object.hasOwn(variables, name) ? variables[name] : fallback;
  });
}
