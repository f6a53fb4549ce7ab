import { SandpiperError } from '../../../sandbox/errors';
import type { Candidate } from '../../../sandbox/provider';
import { printable } from '../../../sandbox/text';
import type { Lock, SandboxController } from '../controller';
import { EVEN_IF_FULL } from '../record';

export function isOurs({ record }: SandboxController, candidate: Candidate): boolean {
  const identity = record.adopted ? record.adopted.identity : record.identity;
  return candidate.identity === identity && (record.id === undefined || candidate.id === record.id);
}

/** As `Provider.find`. If the key has changed, an empty answer may be another account's, so it throws instead. */
export async function findCandidates({ sandbox }: Lock): Promise<Candidate[]> {
  const { access, record } = sandbox;
  const found = access.search();
  const { keyMark } = access;
  const candidates = await sandbox.provider.find(sandbox.ref);
  if (candidates.some((candidate) => isOurs(sandbox, candidate))) {
    const endpoint = found();
    if (keyMark !== record.keyMark || endpoint !== record.endpoint)
      await sandbox.update(() => ({ keyMark, endpoint }), EVEN_IF_FULL);
  } else if (candidates.length === 0 && record.keyMark !== undefined && record.keyMark !== keyMark) {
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
  await sandbox.update(() => ({ replacing: undefined }), EVEN_IF_FULL);
}
