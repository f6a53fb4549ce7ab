import type { Change } from '../../sandbox/files';
import { ancestorsOf } from '../../sandbox/paths';

/** As a disk that ignores case and normal form sees it. */
export function folded(path: string): string {
  return path.normalize().toLowerCase();
}

/**
 * Cuts changes into waves. Within one, the result is the same if all folders are made first, from the top,
 * then files are written and removed in any order, and folders are removed last, from the bottom. That lets
 * one process serve many changes. A move is a wave of its own.
 */
export function wavesOf<T extends { change: Change }>(steps: readonly T[]): T[][] {
  const waves: T[][] = [];
  const touched = new Map<string, Change['op']>();
  const above = new Set<string>();
  for (const step of steps) {
    const { op } = step.change;
    const path = folded(step.change.path);
    const ancestors = ancestorsOf(path);
    const wave = waves.at(-1);
    const fits =
      op !== 'move' &&
      wave?.[0]?.change.op !== 'move' &&
      !touched.has(path) &&
      (op === 'rmdir' || !above.has(path)) &&
      ancestors.every((folder) => (touched.get(folder) ?? 'mkdir') === 'mkdir');
    if (wave && fits) {
      wave.push(step);
    } else {
      waves.push([step]);
      touched.clear();
      above.clear();
    }
    touched.set(path, op);
    for (const folder of ancestors) above.add(folder);
  }
  return waves;
}
