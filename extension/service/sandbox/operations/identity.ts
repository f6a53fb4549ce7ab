import { createHash } from 'node:crypto';
import { SandpiperError } from '../../../sandbox/errors';
import type { Candidate } from '../../../sandbox/provider';
import { printable } from '../../../sandbox/text';
import type { Lock, SandboxController } from '../controller';

export function isOurs({ record }: SandboxController, candidate: Candidate): boolean {
  const identity = record.adopted ? record.adopted.identity : record.identity;
  return candidate.identity === identity && (record.id === undefined || candidate.id === record.id);
}

export function keyMarkOf({ provider, record, host }: SandboxController): string | undefined {
  const key = provider.keyVariable && host.environment()[provider.keyVariable];
  return key && createHash('sha256').update(`${record.identity} ${key}`).digest('hex').slice(0, 16);
}

/** As `Provider.find`, but that an empty answer from what may be another account proves nothing. */
export async function findCandidates({ sandbox }: Lock): Promise<Candidate[]> {
  const keyMark = keyMarkOf(sandbox);
  const candidates = await sandbox.provider.find(sandbox.ref);
  if (keyMark === sandbox.record.keyMark) return candidates;
  if (candidates.some((candidate) => isOurs(sandbox, candidate))) await sandbox.update(() => ({ keyMark }));
  else if (candidates.length === 0 && sandbox.record.keyMark !== undefined) {
    throw new SandpiperError(
      'unavailable',
      `${sandbox.name} is not in the account of the present ${sandbox.provider.keyVariable}, and was made with another key. Use that one.`,
    );
  }
  return candidates;
}

/** Our sandbox, or undefined when it is proved absent. Throws `refused` if anything else could be taken for it. */
export async function verifyIdentity(lock: Lock): Promise<Candidate | undefined> {
  const { sandbox } = lock;
  const candidates = await findCandidates(lock);
  const [first] = candidates;
  if (!first || (candidates.length === 1 && isOurs(sandbox, first))) return first;

  const found = candidates.map(({ id, identity }) => printable(`${id} (identity ${identity ?? 'unknown'})`));
  const what = candidates.length > 1 ? `${candidates.length} sandboxes answer` : 'Another sandbox answers';
  throw new SandpiperError(
    'refused',
    `${what} to ${sandbox.name} (identity ${sandbox.record.identity}): ${found.join(', ')}. ` +
      'Nothing was touched. Rename or remove what does not belong, and try again.',
  );
}

/** Ends a rollback: of the sandboxes that carry our identity, only the one in the record stays. */
export async function removeReplaced({ sandbox }: Lock): Promise<void> {
  const { provider, record, ref } = sandbox;
  for (const { id, identity } of await provider.find(ref)) {
    if (identity === record.identity && id !== record.id) await provider.destroy({ ...ref, id });
  }
  await sandbox.update(() => ({ replacing: undefined }));
}
