// When a watch must assume that it has missed something, on a platform that does not say so.
//
// macOS drops events under load, and libuv discards its notice of that. libuv also restarts a process's one stream
// whenever a watch is added or closed, and what happens in between is lost.

/** Events are dropped in floods, so this many close together are followed by a look at everything. */
const BURST = 100;
const QUIET_MS = 1000;
/** The flood may be in another folder, and then nothing gives it away. */
const EVERY_MS = 60_000;

export interface Rescans {
  noteEvent(): void;
  dispose(): void;
}

export function scheduleRescans(platform: NodeJS.Platform, rescan: () => void): Rescans | undefined {
  if (platform !== 'darwin') return undefined;
  // The stream starts on another thread, some time after the watch is made.
  let events = BURST;
  const regular = setInterval(rescan, EVERY_MS).unref();
  const quiet = setTimeout(() => {
    if (events >= BURST) rescan();
    events = 0;
  }, QUIET_MS).unref();
  return {
    noteEvent() {
      events++;
      quiet.refresh();
    },
    dispose() {
      clearInterval(regular);
      clearTimeout(quiet);
    },
  };
}
