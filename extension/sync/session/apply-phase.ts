// Takes the steps that are free: first those to the sandbox, then those to this computer.
import type { Side } from '../../sandbox/sync';
import { Applier } from '../apply/apply';
import { stillBusy } from '../apply/busy';
import { firstTimes } from '../apply/first-times';
import type { Moves } from '../apply/moves';
import type { Signatures } from '../delta/signatures';
import type { Step } from '../plan/plan';
import type { IgnoreRules } from '../policy/ignore-rules';
import type { StepPolicy } from '../policy/step-policy';
import type { ScanSnapshot } from '../scan/snapshot';
import type { AgreedState } from '../state/agreed-state';
import type { Pass, ReconcilerSetup } from './pass';
import {
  agreedBefore,
  doubtSteps,
  isAnotherRoot,
  ReplacedRoot,
  rootIdentity,
  type AgreedBefore,
} from './roots';
import type { UnresolvedPaths } from './unresolved-paths';

interface ApplyParts {
  setup: ReconcilerSetup;
  state: AgreedState;
  snapshots: Record<Side, ScanSnapshot>;
  rules: IgnoreRules;
  policy: StepPolicy;
  signatures: Signatures;
  unresolved: UnresolvedPaths;
}

export async function applyPhase(pass: Pass, steps: Step[], moves: Moves, parts: ApplyParts): Promise<void> {
  const { setup, state, snapshots, rules, signatures, unresolved } = parts;
  const { shared, limits, log, onProgress, onDone } = setup;
  const busy = await stillBusy(pass.files, steps, unresolved.of('busy'));
  for (const [path, blockReason] of busy) pass.blockReasons.set(path, blockReason);
  if (busy.size > 0) return;
  const times = await firstTimes(pass.files.sandbox, snapshots, steps);
  const pulled: Step[] = [];
  const before = agreedBefore(state, steps);
  let [done, bytes, totalBytes] = [0, 0, 0];
  for (const step of steps)
    if (step.op === 'copy' && step.source.kind === 'file') totalBytes += step.source.size;
  const report = () => onProgress({ done, total: steps.length, bytes, totalBytes });
  report();
  for (const to of ['sandbox', 'local'] as const) {
    const applier = new Applier(to, {
      files: pass.files,
      snapshots,
      state,
      shared,
      cache: pass.cache,
      moves,
      signatures,
      sendWhole: pass.sendWhole,
      maxTrashBytes: limits.maxTrashBytes,
      times,
      executableInGit: (path) => rules.executableInGit(path),
      pass: pass.id,
      owner: { name: setup.name, identity: setup.identity },
      signal: pass.signal,
      log,
      onSent: () => {
        done++;
        report();
      },
      onBytes: (more) => {
        pass.signal.throwIfAborted();
        bytes += more;
        if (more > 0) report();
      },
      onBlocked: (step, blockReason) => pass.blockReasons.set(step.path, blockReason),
      onDone: (step) => {
        // A new folder is not watched yet.
        if (step.op === 'mkdir') pass.trackers[to].hint(step.path);
        if (to === 'local') pulled.push(step);
        onDone(step);
      },
    });
    const own = steps.filter((step) => step.to === to);
    if (to === 'local' && own.length > 0) setup.checkState();
    await applier.run(own).finally(() => recordPulled(pass, pulled, before, parts));
  }
  await signatures.prune(state);
}

async function recordPulled(
  pass: Pass,
  steps: Step[],
  before: AgreedBefore,
  { state, policy }: ApplyParts,
): Promise<void> {
  if (steps.length === 0) return;
  policy.deletions.record(steps);
  if (!isAnotherRoot(state, 'local', await rootIdentity(pass.files.local))) return;
  doubtSteps(state, steps, before);
  throw new ReplacedRoot();
}
