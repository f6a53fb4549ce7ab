import type { Loss } from '../../../client/model';
import { unknownLoss } from '../../contract/part';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { Lock, SandboxController } from '../controller';
import { observe, wake } from './connect';

/** The first half of a destroy: what its user is asked about. */
export async function lossesOf(sandbox: SandboxController, task: Task): Promise<Loss[]> {
  if (sandbox.firstBoot && !sandbox.wasUsed) return [];
  return sandbox.exclusively(async (lock) => {
    if (sandbox.gone || !(await observe(lock))) return [];
    try {
      return await findLosses(lock, await wake(lock, task), task, { files: !keepsFiles(sandbox) });
    } catch (error) {
      task.signal.throwIfAborted();
      return [unknownLoss('files', error)];
    }
  }, task.signal);
}

export async function findLosses(
  { sandbox }: Lock,
  session: SandboxSession,
  task: Task,
  scope: { files: boolean },
): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (const part of sandbox.parts) losses.push(...((await part.findLosses?.(session, task, scope)) ?? []));
  return losses;
}

export function keepsFiles({ provider, record }: SandboxController): boolean {
  return provider.keepsFiles?.(record.options) ?? false;
}

export function exceeds(losses: Loss[], accepted: Loss[]): boolean {
  return losses.some(({ kind, items, blocking }) => {
    const seen = new Set(accepted.filter((loss) => loss.kind === kind).flatMap((loss) => loss.items));
    return blocking && items.some((item) => !seen.has(item));
  });
}
