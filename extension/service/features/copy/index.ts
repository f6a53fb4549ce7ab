// Copies a file or a folder between this computer and any place in a sandbox.
import * as z from 'zod';
import type { CopyResult } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import { nameOf } from '../../../sandbox/paths';
import type { SkippedPath } from '../../../sandbox/sync';
import { inertPath, RESERVE_BYTES } from '../../../sync/export';
import { DiskRoom, diskSpaceAt } from '../../../sync/policy/disk-room';
import { isGitName } from '../../../sync/policy/names';
import { slowCall, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { Task } from '../../contract/task';
import { carryOut } from './carry-out';
import { findSource, findTarget, sandboxEnd, THIS_COMPUTER, type End, type Place } from './ends';
import { planCopy, targetPathOf } from './plan';

const location = text.min(1).regex(/^[^\0]*$/);
const CopyRequest = z.object({
  name: text,
  from: z.enum(['local', 'sandbox']),
  /** A local one is absolute. One that ends in "/." stands for what the folder holds. */
  source: location,
  destination: location,
  /** What an earlier answer asked about, and the user has agreed to. */
  agreed: z.union([texts, z.literal('anything')]).optional(),
});

export function copyFeature(service: Pick<ServiceContext, 'sandbox'>) {
  return {
    calls: {
      copy: slowCall([CopyRequest], async ([request], task) => {
        const sandbox = service.sandbox(request.name);
        const end = sandboxEnd(sandbox.name, await sandbox.use(task), task.signal);
        const [from, to] = request.from === 'sandbox' ? [end, THIS_COMPUTER] : [THIS_COMPUTER, end];
        // Its progress counts as use, so that the sandbox is not paused halfway.
        const progress = (message: string) => {
          sandbox.touch();
          task.progress(message);
        };
        return copy(from, to, request, { ...task, progress }).finally(() => end.close());
      }),
    },
  } satisfies Feature;
}

async function copy(
  from: End,
  to: End,
  request: z.infer<typeof CopyRequest>,
  task: Task,
): Promise<CopyResult> {
  const { side } = from;
  task.progress('Listing the files');
  const source = await findSource(from, request.source);
  const name = nameFor(from, request.source);
  const target = await findTarget(to, request.destination, name, source.entry.kind === 'file');
  if (target.path === '' && source.entry.kind === 'file')
    throw new SandpiperError('usage', `${request.source} is not a folder.`);
  const route = { side, source, target };
  const plan = await planCopy(route, task.signal);

  const destination = target.location;
  const [replaces, risky] = [[...plan.replaces], plan.risky].map((paths) =>
    paths.map((path) => locate(to, target, path)),
  ) as [string[], string[]];
  const agreed = new Set(Array.isArray(request.agreed) ? request.agreed : []);
  if (request.agreed !== 'anything' && ![...replaces, ...risky].every((path) => agreed.has(path)))
    return { outcome: 'needs-consent', destination, replaces, risky };

  const disk = target.path === '' ? destination : to.paths.dirname(destination);
  const room = new DiskRoom(
    () => (side === 'sandbox' ? diskSpaceAt(disk) : { freeBytes: 0, totalBytes: 0 }),
    RESERVE_BYTES,
  );
  const copied = await carryOut(route, plan, room, task);
  const located = (left: SkippedPath[]) =>
    left.map((one) => ({
      ...one,
      path:
        one.side === side
          ? locate(from, source, one.path)
          : locate(to, target, targetPathOf(route, one.path)),
    }));
  const renamed = [...plan.folders.keys()].filter((path) => side === 'sandbox' && isGitName(nameOf(path)));
  return {
    outcome: 'copied',
    destination,
    ...copied,
    skipped: located(plan.skipped),
    failed: located(plan.failed),
    repositories: renamed.map((path) => locate(to, target, targetPathOf(route, path))),
  };
}

/** By what was typed, since a sandbox could make a link lead to any name. Undefined for a folder's contents. */
function nameFor({ side, paths }: End, source: string): string | undefined {
  const name = paths.basename(source);
  if (['', '.', '..'].includes(name) || source === '~' || source === '~/') return undefined;
  return side === 'sandbox' ? inertPath(name) : name;
}

/** Where a path of the place's `files` is. */
function locate({ paths }: End, place: Place, path: string): string {
  const rest = path.slice(place.path.length);
  return place.path === '' || rest.startsWith('/') ? paths.join(place.location, rest) : place.location + rest;
}
