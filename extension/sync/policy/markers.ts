// How to tell installed packages, virtual environments and tools' caches, which each side makes for itself.
import type { NamedEntry } from '../../sandbox/files';

export type MarkKind = 'environment' | 'cache';

export interface Mark {
  kind: MarkKind;
  /** Part of the folder was copied before its marker was there, and the copy is being removed. */
  isWithdrawing: boolean;
}

/**
 * No marker can stand in for these. The first two never have one, older versions of tox and nox write none,
 * mypy writes its own only when it ends, and `.venv` may be a link or a file that names an environment.
 */
export const UNMARKED_NAMES = ['node_modules', '__pycache__', '.tox', '.nox', '.mypy_cache', '.venv'];

const MARKERS = new Map<string, { entry: NamedEntry['kind']; kind: MarkKind }>([
  ['pyvenv.cfg', { entry: 'file', kind: 'environment' }],
  ['conda-meta', { entry: 'folder', kind: 'environment' }],
  ['CACHEDIR.TAG', { entry: 'file', kind: 'cache' }],
  // Only if `ignoresEverything`.
  ['.gitignore', { entry: 'file', kind: 'cache' }],
]);

/** A `.gitignore` of more than this holds more than a `*` and a comment. */
export const MAX_MARKER_BYTES = 512;

export function isMarkerName(name: string): boolean {
  return MARKERS.has(name);
}

/** For `python -m venv .`, which makes an environment of the project's own folder. */
export function isEnvironmentPart(path: string): boolean {
  return /^(?:bin|lib|lib64|include|scripts)(?:\/|$)/i.test(path);
}

export function markKindOf({ name, kind }: NamedEntry): MarkKind | undefined {
  const marker = MARKERS.get(name);
  return marker?.entry === kind ? marker.kind : undefined;
}

export function ignoresEverything(text: string): boolean {
  const lines = text.split('\n').map((line) => line.trimEnd());
  const patterns = lines.filter((line) => line !== '' && !line.startsWith('#'));
  return (
    patterns.some((line) => /^(?:\/?\*\*?|\*\*\/\*)$/.test(line)) &&
    !patterns.some((line) => line.startsWith('!'))
  );
}
