import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../../sandbox/errors';
import type { TerminalSize } from '../../../sandbox/process';
import type { ScreenReply, ScreenRequest } from './screen-protocol';

/** No request takes nearly this long, unless the emulator has a fault that makes it loop. */
const STUCK_MS = 30_000;
/** Parsing makes little but short-lived garbage, and V8's default would keep 48 MB for that. */
const YOUNG_HEAP_MB = 6;

/** The thread that runs one screen's emulator. */
export class ScreenThread {
  private readonly worker: Worker;
  private readonly waiting: ((reply?: ScreenReply) => void)[] = [];
  private watchdog?: NodeJS.Timeout;
  private lastReply: Promise<unknown> = Promise.resolve();
  private hasEnded = false;

  constructor(
    bundles: string,
    size: TerminalSize,
    private readonly onDidFail: (reason: string) => void,
  ) {
    this.worker = new Worker(path.join(bundles, 'screen-worker.js'), {
      workerData: size,
      env: {},
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    this.worker.on('error', (error) => this.fail(messageOf(error)));
    this.worker.on('message', (reply: ScreenReply) => {
      this.waiting.shift()?.(reply);
      this.watch();
    });
  }

  /** Never rejects. There is no reply if the thread ends first. */
  request(request: ScreenRequest): Promise<ScreenReply | undefined> {
    const reply = new Promise<ScreenReply | undefined>((resolve) => {
      if (this.hasEnded) return resolve(undefined);
      if (this.waiting.push(resolve) === 1) this.watch();
      this.worker.postMessage(request);
    });
    this.lastReply = reply;
    return reply;
  }

  /** Lets it answer what has been asked first, such as the replay for a viewer that has just come. */
  close(): void {
    void this.lastReply.then(() => this.end());
  }

  private end(): void {
    this.hasEnded = true;
    clearTimeout(this.watchdog);
    void this.worker.terminate();
    for (const resolve of this.waiting.splice(0)) resolve();
  }

  private watch(): void {
    clearTimeout(this.watchdog);
    if (this.waiting.length > 0) this.watchdog = setTimeout(() => this.fail('it did not answer'), STUCK_MS);
  }

  private fail(reason: string): void {
    if (this.hasEnded) return;
    this.end();
    this.onDidFail(reason);
  }
}
