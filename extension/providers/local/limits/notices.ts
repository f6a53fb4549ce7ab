import { Transform } from 'node:stream';
import type { Sandbox } from '../../../sandbox/provider';
import type { Watchdog } from './watchdog';

/** A `spawn` whose commands end their stderr with what the watchdog said while they ran. Terminals are told directly. */
export function spawnWithNotices(sandbox: Sandbox, watchdog: Watchdog): Sandbox['spawn'] {
  return async (request) => {
    const before = watchdog.latestNotice();
    const process = await sandbox.spawn(request);
    if (request.terminal) return process;
    const stderr = new Transform({
      transform: (bytes, _encoding, done) => done(null, bytes),
      flush(done) {
        const notice = watchdog.latestNotice();
        done(null, notice && notice !== before ? `sandpiper: ${notice.text}\n` : undefined);
      },
    });
    return { ...process, stderr: process.stderr.pipe(stderr) };
  };
}
