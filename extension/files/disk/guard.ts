// What must hold immediately before an entry is replaced or removed.
import { lstatSync, type Stats } from 'node:fs';
import { FileError } from '../../sandbox/errors';
import type { Guard } from '../../sandbox/files';
import { stampOf } from './entries';
import type { Writers } from './writers';

interface Guarded {
  path: string;
  guard: Guard;
}

export class BusyError extends FileError {
  constructor(
    path: string,
    readonly program: string,
  ) {
    super('busy', path);
  }
}

export function peek(location: string): Stats | undefined {
  return lstatSync(location, { throwIfNoEntry: false });
}

/** What is there now, provided that the change may replace it. */
export function guarded(location: string, { path, guard }: Guarded): Stats | undefined {
  const stats = peek(location);
  if (stats?.isDirectory()) throw new FileError('not-file', path);
  if (guard === 'anything' || (guard === 'absent' ? !stats : stats && stampOf(stats) === guard.stamp)) {
    return stats;
  }
  throw new FileError('changed', path);
}

export async function refuseIfBusy(writers: Writers, location: string, path: string): Promise<void> {
  const stats = peek(location);
  const program = stats?.isFile() ? await writers.find(location, stats) : undefined;
  if (program !== undefined) throw new BusyError(path, program);
}
