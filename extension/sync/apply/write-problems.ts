// What to tell the user of a change that the receiving side did not make.
import { explainProblem } from '../../sandbox/errors';
import type { Trouble } from '../../sandbox/files';
import { nameOf, parentOf } from '../../sandbox/paths';
import { printable } from '../../sandbox/text';
import { targetOf, type Step } from '../plan/plan';
import type { Protection } from '../policy/protection';
import { CHANGED } from '../scan/reading';
import type { BlockReason } from '../state/entries';
import { busyReason } from './busy';

export function writeBlockReason(step: Step, trouble: Trouble, names: Protection): BlockReason {
  const { problem } = trouble;
  if (problem === 'busy') return busyReason(trouble, step.to);
  const where = step.to === 'local' ? 'this computer' : 'the sandbox';
  if (problem === 'bad-name') return { kind: 'skipped', reason: `has a name that ${where} cannot hold` };
  if (problem === 'no-links') return { kind: 'skipped', reason: explainProblem(problem) };
  if (problem === 'denied' || problem === 'full' || problem === 'failed') {
    return { kind: 'failed', reason: `${explainProblem(problem)} (on its way to ${where})` };
  }
  const isNew = step.op !== 'remove' && !targetOf(step);
  const twin = isNew ? names.twinOf(parentOf(step.path), nameOf(step.path), step.to) : undefined;
  if (twin === undefined) return CHANGED;
  return { kind: 'skipped', reason: `has a name that ${where} cannot tell from "${printable(twin)}"` };
}
