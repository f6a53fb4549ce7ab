// Pruning, for the editor and the command line alike.
import { byteSize } from '../sandbox/text';
import type { PruneResult } from './api';
import { pruneBuildCache } from './build-cache';

const LABELS: Record<string, string> = {
  sandboxes: 'sandboxes',
  templates: 'templates',
  images: 'images',
  history: 'sync history',
  buildCache: 'build cache',
};

/** Prunes the build cache too, which only a client's environment names. */
export async function withBuildCache({ freed, kept, warnings }: PruneResult) {
  const cache = await pruneBuildCache();
  return {
    freed: { ...freed, buildCache: cache.freed },
    kept: { ...kept, buildCache: cache.kept },
    warnings,
  };
}

export function describePruned({ freed, kept }: Record<'freed' | 'kept', Record<string, number>>): string[] {
  const parts = (sizes: Record<string, number>) =>
    Object.entries(sizes)
      .filter(([, bytes]) => bytes > 0)
      .map(([what, bytes]) => `${LABELS[what] ?? what} ${byteSize(bytes)}`)
      .join(', ');
  const total = Object.values(freed).reduce((sum, bytes) => sum + bytes, 0);
  return [
    total > 0 ? `Freed ${byteSize(total)} (${parts(freed)}).` : 'There is nothing to free.',
    ...(parts(kept) ? [`Kept: ${parts(kept)}.`] : []),
  ];
}
