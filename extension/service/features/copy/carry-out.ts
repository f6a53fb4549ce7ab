import { explainProblem } from '../../../sandbox/errors';
import { counted, isTrouble, type Change, type Trouble } from '../../../sandbox/files';
import { parentOf } from '../../../sandbox/paths';
import { describeTransfer } from '../../../sandbox/text';
import { copyOut } from '../../../sync/apply/copy-out';
import type { DiskRoom } from '../../../sync/policy/disk-room';
import { withProgress, type Task } from '../../contract/task';
import { targetPathOf, type Plan, type Route } from './plan';

/** Only what the plan says it replaces is replaced. What goes wrong with one path is added to the plan's `failed`. */
export function carryOut(route: Route, plan: Plan, room: DiskRoom, task: Task) {
  const { side, source, target } = route;
  const totalBytes = [...plan.files.values()].reduce((sum, { size }) => sum + size, 0);
  const transfer = { done: 0, total: plan.files.size, bytes: 0, totalBytes };
  const otherSide = side === 'local' ? 'sandbox' : 'local';
  const refusedByTarget = new Set<string>();
  const onFailed = (path: string, reason: string) =>
    void plan.failed.push({ path, side: refusedByTarget.has(path) ? otherSide : side, reason });
  const fail = (path: string, { problem }: Trouble): void => onFailed(path, explainProblem(problem));
  const copiedBytes = new Map<string, number>();
  /** A folder that could not be made may be somebody else's by now, or another spelling of one. */
  const unmade = new Set<string>();

  async function apply(
    changes: Iterable<Change> | AsyncIterable<Change>,
    onTrouble = fail,
  ): Promise<string[]> {
    const sent: Change[] = [];
    async function* translated(): AsyncIterable<Change> {
      for await (const change of changes) {
        if (task.signal.aborted) return;
        sent.push(change);
        const path = targetPathOf(route, change.path);
        const guard = plan.replaces.has(path) ? 'anything' : 'absent';
        if (change.op === 'link') yield { ...change, path, guard };
        else if (change.op !== 'write') yield { ...change, path };
        else {
          yield { ...change, path, guard, content: counted(change.content, onBytes) };
          transfer.done = Math.min(transfer.done + 1, transfer.total);
        }
      }
    }
    const answers = await target.files.apply(translated());
    task.signal.throwIfAborted();
    return sent.flatMap((change, index) => {
      const answer = answers[index] ?? { problem: 'failed' };
      if (isTrouble(answer) && answer.problem !== 'changed') refusedByTarget.add(change.path);
      if (isTrouble(answer)) onTrouble(change.path, answer);
      else copiedBytes.set(change.path, change.op === 'write' ? change.size : 0);
      return isTrouble(answer) ? [] : [change.path];
    });
  }

  function onBytes(bytes: number): void {
    task.signal.throwIfAborted();
    transfer.bytes += bytes;
  }

  async function run() {
    const folders = [...plan.folders].map(([path, entry]): Change => ({
      op: 'mkdir',
      path,
      private: entry.private,
    }));
    await apply(folders, (path, trouble) => {
      if (!unmade.has(parentOf(path))) fail(path, trouble);
      unmade.add(path);
    });
    for (const path of plan.folders.keys())
      if (path !== source.path && unmade.has(parentOf(path))) unmade.add(path);
    const hasPlace = ([path]: [string, unknown]) => !unmade.has(parentOf(path));

    await target.files.apply(plan.stale.map((path) => ({ op: 'remove', path, guard: 'anything' })));
    const files = await copyOut(new Map([...plan.files].filter(hasPlace)), {
      from: source.files,
      apply,
      room,
      onFailed,
    });
    const links = await apply(
      [...plan.links]
        .filter(hasPlace)
        .map(([path, to]) => ({ op: 'link', path, guard: 'absent', target: to })),
    );
    await target.files.flush();
    return {
      files: files + links.length,
      bytes: [...copiedBytes.values()].reduce((sum, size) => sum + size, 0),
    };
  }

  return withProgress(task, () => `Copying: ${describeTransfer(transfer)}`, run());
}
