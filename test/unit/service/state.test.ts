import fc from 'fast-check';
import { expect, test } from 'vitest';
import { displayOf } from '../../../extension/service/sandbox/display';
import {
  isChanging,
  frozenFor,
  isGone,
  isInDoubt,
  mayHaveRewound,
  transition,
} from '../../../extension/service/sandbox/state';

const EVENTS = {
  progress: { type: 'progress', step: 'Working' },
  created: { type: 'created' },
  'seen-running': { type: 'observed', found: 'running' },
  'seen-paused': { type: 'observed', found: 'paused' },
  'seen-stopped': { type: 'observed', found: 'stopped', reason: 'It crashed.' },
  'seen-absent': { type: 'observed', found: 'absent' },
  outage: { type: 'out-of-reach', reason: 'No answer.', needsKey: false },
  'no-key': { type: 'out-of-reach', reason: 'No key.', needsKey: true },
  start: { type: 'start' },
  connected: { type: 'connected', firstBoot: false },
  'first-connected': { type: 'connected', firstBoot: true },
  synced: { type: 'first-sync-ended' },
  dropped: { type: 'dropped', reason: 'Reset.' },
  pause: { type: 'pause' },
  paused: { type: 'paused' },
  checkpoint: { type: 'checkpoint' },
  unsaved: { type: 'checkpoint-failed' },
  'roll-back': { type: 'roll-back' },
  destroy: { type: 'destroy' },
  kept: { type: 'destroy-abandoned', connected: true },
  'half-deleted': { type: 'destroy-abandoned', connected: false },
  tombstone: { type: 'mark-tombstone' },
  'failed-tombstone': { type: 'mark-tombstone', reason: 'Still there.' },
  'shut-down': { type: 'shut-down' },
};
const STARTS = {
  new: { kind: 'creating' },
  stored: { kind: 'unknown' },
  up: { kind: 'running', continuous: true },
};

function after(history: string) {
  const [start, ...events] = history.split(' ');
  return events.reduce((state, name) => transition(state, EVENTS[name]), STARTS[start]);
}

// The history, the state that it leads to, what clients are shown, and whether sync must expect old files.
test.each([
  ['new', 'creating', 'booting', true],
  ['new progress', 'creating', 'booting: Working', true],
  ['new progress created', 'populating', 'booting: Working', false],
  ['new created first-connected', 'populating', 'booting', false],
  ['new created first-connected synced', 'running', 'running', false],
  ['new created first-connected seen-stopped synced', 'stopped', 'stopped: It crashed.', true],
  // Adopted: nothing is known of its past.
  ['new seen-running', 'running', 'running', true],
  ['new seen-paused start first-connected', 'populating', 'booting: Resuming', false],

  ['stored', 'unknown', 'unreachable', true],
  ['stored seen-running', 'running', 'running', true],
  ['stored seen-running connected', 'running', 'running', false],
  ['stored seen-stopped start', 'starting', 'booting: Starting', true],
  ['stored seen-absent', 'absent', 'absent', true],
  ['stored no-key', 'needs-key', 'needs-key: No key.', true],

  ['up seen-running', 'running', 'running', false],
  ['up dropped', 'dropped', 'unreachable: Reset.', false],
  ['up dropped seen-running', 'running', 'running', false],
  ['up dropped outage', 'unreachable', 'unreachable: No answer.', true],
  ['up dropped outage seen-running', 'running', 'running', true],
  ['up seen-paused seen-running dropped', 'dropped', 'unreachable: Reset.', true],

  ['up pause progress', 'pausing', 'pausing: Working', false],
  ['up pause seen-running', 'running', 'running', false],
  ['up pause seen-paused', 'paused', 'paused', true],
  ['up pause seen-running paused', 'paused', 'paused', true],
  ['up pause paused progress', 'paused', 'paused', true],
  ['up pause paused start', 'starting', 'booting: Resuming', true],

  ['up checkpoint', 'checkpointing', 'pausing: Saving a checkpoint', false],
  ['up checkpoint seen-running', 'running', 'running', false],
  ['up checkpoint seen-paused start', 'starting', 'booting: Resuming', false],
  ['up checkpoint seen-paused start seen-paused', 'paused', 'paused', true],
  ['up checkpoint seen-paused start seen-running', 'running', 'running', true],
  ['up checkpoint unsaved seen-running', 'running', 'running', true],
  ['up checkpoint unsaved seen-paused start', 'starting', 'booting: Resuming', true],
  ['up checkpoint seen-stopped start', 'starting', 'booting: Starting', true],
  ['up checkpoint outage seen-running', 'running', 'running', true],
  ['up roll-back', 'rolling-back', 'pausing: Rolling back', true],
  ['up roll-back seen-running', 'running', 'running', true],
  ['up roll-back seen-paused start', 'starting', 'booting: Resuming', true],

  ['up destroy', 'destroying', 'destroying', false],
  ['up destroy kept', 'running', 'running', false],
  ['up destroy half-deleted seen-running', 'running', 'running', true],
  ['up outage half-deleted', 'unreachable', 'unreachable: No answer.', true],
  ['up destroy tombstone', 'tombstone', 'destroying', true],
  ['up failed-tombstone tombstone', 'tombstone', 'destroying: Still there.', true],
  ['up pause paused shut-down', 'shut-down', 'paused', true],
])('%s leads to %s', (history, kind, shown, rewound) => {
  const state = after(history);
  const { state: word, detail } = displayOf(state);
  expect([state.kind, detail ? `${word}: ${detail}` : word, mayHaveRewound(state)]).toEqual([
    kind,
    shown,
    rewound,
  ]);
});

test.each([
  ['new', ['changing']],
  ['new created', ['changing']],
  ['stored', ['in doubt']],
  ['stored no-key', []],
  ['stored seen-stopped start', ['changing']],
  ['up', []],
  ['up dropped', ['in doubt']],
  ['up pause', ['changing', 'frozen']],
  ['up pause paused', ['frozen']],
  ['up checkpoint', ['changing', 'frozen']],
  ['up roll-back', ['changing', 'frozen']],
  ['up destroy', ['changing']],
  ['up tombstone', ['gone']],
  ['up shut-down', ['gone']],
])('after %s a sandbox is %j', (history, expected) => {
  const questions = { changing: isChanging, frozen: frozenFor, 'in doubt': isInDoubt, gone: isGone };
  expect(Object.keys(questions).filter((name) => questions[name](after(history)))).toEqual(expected);
});

function forEachStep(check) {
  const histories = fc.tuple(
    fc.constantFrom(...Object.values(STARTS)),
    fc.array(fc.constantFrom(...Object.values(EVENTS)), { maxLength: 8 }),
  );
  const property = fc.property(histories, ([start, events]) => {
    events.reduce((state, event) => {
      const next = transition(Object.freeze(state), event);
      check(state, event, next);
      return next;
    }, start);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
}

test('only a creation, a new session or a checkpoint of one ends the doubt about going back in time', () => {
  forEachStep((state, event, next) => {
    if (mayHaveRewound(state) && !mayHaveRewound(next))
      expect(['created', 'connected', 'checkpoint']).toContain(event.type);
  });
});

test('nothing brings back a sandbox that is gone', () => {
  forEachStep((state, _event, next) => isGone(state) && expect(isGone(next)).toBe(true));
});
