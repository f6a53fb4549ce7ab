// What sync must do over every provider and transport. The scripts need only a POSIX shell and BusyBox's tools.
import { describe } from 'vitest';
import { decidingScenarios } from './sync-scenarios/deciding';
import type { Setup } from './sync-scenarios/rig';
import { safetyScenarios } from './sync-scenarios/safety';
import { sharingScenarios } from './sync-scenarios/sharing';
import { travellingScenarios } from './sync-scenarios/travelling';

/** `setup` is called in each test, and gives an empty workspace. */
export function describeSyncScenarios(label: string, setup: Setup) {
  describe(`sync over ${label}`, () => {
    decidingScenarios(setup);
    travellingScenarios(setup);
    safetyScenarios(setup);
    sharingScenarios(setup);
  });
}
