import type { DisplayState, SandboxInfo } from '../../client/model';
import type { SandboxState } from './state';

/** Scripts depend on these words, so several states share one. No logic may read them. */
const SHOWN: Record<Exclude<SandboxState['kind'], 'shut-down'>, DisplayState> = {
  unknown: 'unreachable',
  unreachable: 'unreachable',
  dropped: 'unreachable',
  'needs-key': 'needs-key',
  creating: 'booting',
  populating: 'booting',
  starting: 'booting',
  running: 'running',
  pausing: 'pausing',
  checkpointing: 'pausing',
  'rolling-back': 'pausing',
  paused: 'paused',
  stopped: 'stopped',
  absent: 'absent',
  destroying: 'destroying',
  tombstone: 'destroying',
};

/** What clients are shown of a state. */
export function displayOf(state: SandboxState): Pick<SandboxInfo, 'state' | 'detail'> {
  if (state.kind === 'shut-down') return displayOf(state.before);
  const detail = 'step' in state ? state.step : 'reason' in state ? state.reason : undefined;
  return { state: SHOWN[state.kind], detail };
}
