// What the service knows of a sandbox, and how events change it. Pure. docs/architecture.md has the table.
import type { SandboxState as Found } from '../../sandbox/provider';

/** Nothing can have set the sandbox back in time since its last session, or since it was created. */
type Continuity = { continuous: boolean };
/** The provider's last word of progress. */
type Progress = { step?: string };

export type SandboxState =
  /** Read from its record. The provider has not been asked yet. */
  | { kind: 'unknown' }
  | { kind: 'unreachable' | 'needs-key'; reason: string }
  | ({ kind: 'creating' } & Progress)
  /** It exists, and its first sync has not ended. */
  | ({ kind: 'populating' } & Progress)
  | ({ kind: 'starting' } & Continuity & Progress)
  | ({ kind: 'running' } & Continuity & Progress)
  /** Its session closed by itself, and the next try has to wait. */
  | ({ kind: 'dropped'; reason: string } & Continuity)
  | ({ kind: 'pausing' } & Continuity & Progress)
  | ({ kind: 'checkpointing' } & Progress)
  | ({ kind: 'rolling-back' } & Progress)
  | ({ kind: 'paused' } & Continuity)
  | { kind: 'stopped'; reason?: string }
  | { kind: 'absent' }
  | ({ kind: 'destroying' } & Continuity)
  /** Its name is free. Without a reason, nothing has failed: its files are being removed. */
  | { kind: 'tombstone'; reason?: string }
  /** The service is exiting, and has let go of it. */
  | { kind: 'shut-down'; before: SandboxState };

/** What happens whether or not an operation holds the lock. */
export type Notice =
  { type: 'progress'; step: string } | { type: 'dropped'; reason: string } | { type: 'first-sync-ended' };

/** What an operation does or learns, with the lock held. */
export type Step =
  | { type: 'created' }
  /** `reason` is why its last session closed, if that was not our doing. */
  | { type: 'observed'; found: Found; reason?: string }
  | { type: 'out-of-reach'; reason: string; needsKey: boolean }
  | { type: 'start' }
  | { type: 'connected'; firstBoot: boolean }
  | { type: 'pause' }
  | { type: 'paused' }
  | { type: 'checkpoint' }
  | { type: 'checkpoint-failed' }
  | { type: 'roll-back' }
  | { type: 'destroy' }
  | { type: 'destroy-abandoned'; connected: boolean }
  | { type: 'mark-tombstone'; reason?: string }
  | { type: 'shut-down' };

export function transition(state: SandboxState, event: Notice | Step): SandboxState {
  if (event.type === 'mark-tombstone') {
    return {
      kind: 'tombstone',
      reason: event.reason ?? (state.kind === 'tombstone' ? state.reason : undefined),
    };
  }
  if (isGone(state)) return state;

  const continuous = !mayHaveRewound(state);
  switch (event.type) {
    case 'progress':
      return takesProgress(state) ? { ...state, step: event.step } : state;
    case 'created':
      return { kind: 'populating', step: stepOf(state) };
    case 'observed':
      return observed(state, event.found, event.reason);
    case 'out-of-reach':
      return { kind: event.needsKey ? 'needs-key' : 'unreachable', reason: event.reason };
    case 'start':
      return { kind: 'starting', continuous, step: state.kind === 'paused' ? 'Resuming' : 'Starting' };
    case 'connected':
      return event.firstBoot && state.kind !== 'running'
        ? { kind: 'populating', step: stepOf(state) }
        : { kind: 'running', continuous: true };
    case 'first-sync-ended':
      return state.kind === 'populating' ? { kind: 'running', continuous } : state;
    case 'dropped':
      return { kind: 'dropped', reason: event.reason, continuous };
    case 'pause':
      return { kind: 'pausing', continuous };
    case 'paused':
      return { kind: 'paused', continuous: false };
    case 'checkpoint':
      return { kind: 'checkpointing', step: 'Saving a checkpoint' };
    case 'checkpoint-failed':
      // A cloud that fails to save a sandbox may bring back an older save.
      return { kind: 'pausing', continuous: false };
    case 'roll-back':
      return { kind: 'rolling-back', step: 'Rolling back' };
    case 'destroy':
      return { kind: 'destroying', continuous };
    case 'destroy-abandoned':
      if (event.connected) return { kind: 'running', continuous };
      // Part of the delete may have happened.
      return state.kind === 'destroying' ? { ...state, continuous: false } : state;
    case 'shut-down':
      return { kind: 'shut-down', before: state };
  }
}

function observed(state: SandboxState, found: Found, reason?: string): SandboxState {
  switch (found) {
    case 'running':
      // A sandbox is looked at while it starts only when that has failed.
      return { kind: 'running', continuous: state.kind !== 'starting' && !mayHaveRewound(state) };
    case 'paused':
      // After a checkpoint it goes on at once, from the very moment that it was stopped at.
      return { kind: 'paused', continuous: state.kind === 'checkpointing' };
    case 'stopped':
      return { kind: 'stopped', reason };
    case 'absent':
      return { kind: 'absent' };
  }
}

/** If so, sync must not take what it finds in the sandbox for the user's latest work. In doubt, it is so. */
export function mayHaveRewound(state: SandboxState): boolean {
  if ('continuous' in state) return !state.continuous;
  return !isAmong(state, 'populating', 'checkpointing');
}

/** Nothing may start in it any more. */
export function isGone(state: SandboxState): boolean {
  return isAmong(state, 'tombstone', 'shut-down');
}

/** An operation is taking it from one state to another. */
export function isChanging(state: SandboxState): boolean {
  const changes = ['creating', 'populating', 'starting', 'pausing', 'checkpointing', 'rolling-back'] as const;
  return isAmong(state, ...changes, 'destroying');
}

/** Why its programs stand still, or are about to. */
export function frozenFor(state: SandboxState): 'pause' | 'checkpoint' | 'rollback' | undefined {
  if (state.kind === 'checkpointing') return 'checkpoint';
  if (state.kind === 'rolling-back') return 'rollback';
  return isAmong(state, 'pausing', 'paused') ? 'pause' : undefined;
}

/** Only asking the provider again can tell what it is doing. */
export function isInDoubt(state: SandboxState): boolean {
  return isAmong(state, 'unknown', 'unreachable', 'dropped');
}

function takesProgress(state: SandboxState): state is Extract<SandboxState, Progress> {
  return state.kind === 'running' || (isChanging(state) && state.kind !== 'destroying');
}

function stepOf(state: SandboxState): string | undefined {
  return 'step' in state ? state.step : undefined;
}

function isAmong(state: SandboxState, ...kinds: SandboxState['kind'][]): boolean {
  return kinds.includes(state.kind);
}
