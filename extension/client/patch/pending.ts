// Fetches the two sides of held changes and conflicts.
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import { isWithin } from '../../sandbox/paths';
import type { PendingChange, Side } from '../../sandbox/sync';
import type { ServiceClient } from '../service-client';
import type { FileChange, FileVersion } from './change';

type Reader = Pick<ServiceClient, 'readVersion'>;

/** `problem` is a sentence: the file is too large, or has changed since it was listed. */
export type ReadChange = { pending: PendingChange } & ({ change: FileChange } | { problem: string });

/** Each read is a round trip to the sandbox, and may hold 50 MiB. */
const READ_AHEAD = 4;

/** The pending changes at or below these paths. With no paths, all of them. */
export async function pendingAt(
  { call }: Pick<ServiceClient, 'call'>,
  name: string,
  paths: string[],
): Promise<PendingChange[]> {
  const { pending } = await call.changes(name, true);
  const missing = paths.find((top) => top !== '' && !pending.some((one) => isWithin(one.path, top)));
  if (missing !== undefined)
    throw new SandpiperError('not-found', `Nothing is waiting at ${missing} in ${name}.`);
  return pending.filter((one) => paths.length === 0 || paths.some((top) => isWithin(one.path, top)));
}

/** A conflict between a folder and something else is one change, and lists nothing of what the folder holds. */
export function hidesFolder({ kind, kinds }: PendingChange): boolean {
  return kind === 'conflict' && (kinds?.local === 'folder' || kinds?.sandbox === 'folder');
}

export function describeWait(pending: PendingChange): string {
  const { kind, kinds, reason } = pending;
  if (kind === 'held') return `Held. ${reason}`;
  const text = `Conflict, from the local version to the sandbox's. ${reason}`;
  if (!hidesFolder(pending)) return text;
  return `${text}. What the folder holds is not shown${kinds?.local === 'folder' ? ', and accepting deletes it' : ''}`;
}

/** From the local file to the sandbox's, exactly as `pending.version` names them. */
async function readChange(client: Reader, name: string, pending: PendingChange): Promise<ReadChange> {
  const { path, version, effect, kinds } = pending;
  const read = async (side: Side, isAbsent: boolean): Promise<FileVersion> => {
    const kind = kinds?.[side] ?? (isAbsent ? 'absent' : 'file');
    const isEmpty = kind === 'absent' || kind === 'folder';
    return {
      kind,
      content: isEmpty ? new Uint8Array() : await client.readVersion(name, path, side, version),
    };
  };
  try {
    const [before, after] = await Promise.all([
      read('local', effect === 'add'),
      read('sandbox', effect === 'delete'),
    ]);
    return { pending, change: { path, before, after } };
  } catch (error) {
    if (hasCode(error, 'refused')) return { pending, problem: messageOf(error) };
    throw error;
  }
}

export async function* readChanges(
  client: Reader,
  name: string,
  pending: readonly PendingChange[],
): AsyncIterable<ReadChange> {
  for (let at = 0; at < pending.length; at += READ_AHEAD)
    yield* await Promise.all(pending.slice(at, at + READ_AHEAD).map((one) => readChange(client, name, one)));
}
