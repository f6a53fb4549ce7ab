// A machine in an emulator can end at any moment, as when its tab is closed, and takes its unwritten data along.
// So what a command wrote goes to the disk when that command ends.
import pLimit from 'p-limit';
import type { SandboxContext } from '../../contract/sandbox-context';

class Flusher {
  private readonly inTurn = pLimit(1);
  /** The flush that has not begun yet, which serves all who ask until then. */
  private next?: Promise<void>;

  constructor(private readonly sandbox: Pick<SandboxContext, 'provider' | 'readySession' | 'attempt'>) {}

  async flush(): Promise<void> {
    const { sandbox } = this;
    if (!sandbox.provider.losesUnflushedWrites) return;
    await (this.next ??= this.inTurn(async () => {
      this.next = undefined;
      await sandbox.attempt('flush its disk', () => sandbox.readySession?.files.flush());
    }));
  }
}

export function flushFeature() {
  const flushers = new WeakMap<SandboxContext, Flusher>();
  return {
    /** Never rejects. */
    afterCommand(sandbox: SandboxContext): Promise<void> {
      const flusher = flushers.get(sandbox) ?? new Flusher(sandbox);
      flushers.set(sandbox, flusher);
      return flusher.flush();
    },
  };
}

export type FlushFeature = ReturnType<typeof flushFeature>;
