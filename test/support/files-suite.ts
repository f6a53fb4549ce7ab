// The conformance suite of the Files port.
import { describe } from 'vitest';
import { describeApplying } from './files-suite/applying';
import type { Setup } from './files-suite/helpers';
import { describeLooking } from './files-suite/looking';
import { describePatching } from './files-suite/patching';
import { describeSharing } from './files-suite/sharing';
import { describeWatching } from './files-suite/watching';

export * from './files-suite/helpers';

/** `setup` is called inside each test, so it may use `onTestFinished`. Pass `watch: false` where there is none. */
export function describeFiles(label: string, setup: Setup, { watch = true } = {}) {
  describe(`Files: ${label}`, () => {
    describeLooking(setup);
    describeApplying(setup);
    describePatching(setup);
    describeSharing(setup);
    if (watch) describeWatching(setup);
  });
}
