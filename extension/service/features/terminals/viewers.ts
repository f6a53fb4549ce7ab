import type { TerminalEvent } from '../../../client/model';
import type { Screen } from './screen';

/** Settles when the client has room for more. Never rejects. */
export type Viewer = (event: TerminalEvent) => Promise<void>;

/** How far a viewer may fall behind the one that sets the pace, before it is skipped and redrawn. */
const LAG_BYTES = 1024 * 1024;
const FULL_RESET = Buffer.from('\x1bc');

interface Seat {
  /** Each event waits for the one before it, and the first for the replay. */
  queue: Promise<void>;
  waitingBytes: number;
  skipping: boolean;
}

/** The clients that show one terminal. The newest sets the pace, so a frozen window holds nobody up. */
export class Viewers {
  private readonly seats = new Map<Viewer, Seat>();
  private release = () => {};

  constructor(private readonly screen: Screen) {}

  get size(): number {
    return this.seats.size;
  }

  add(viewer: Viewer): void {
    const queue = this.screen.replay().then((data) => viewer({ kind: 'replay', data }));
    this.seats.set(viewer, { queue, waitingBytes: 0, skipping: false });
    this.release();
  }

  remove(viewer: Viewer): void {
    this.seats.delete(viewer);
    this.release();
  }

  tell(event: TerminalEvent, only?: Viewer): void {
    for (const [viewer, seat] of this.seats) {
      if (!only || viewer === only) seat.queue = seat.queue.then(() => viewer(event));
    }
  }

  /** Settles when the newest viewer has room for more. Call it once the screen has been given the data. */
  show(data: Uint8Array): Promise<void> {
    let pace = Promise.resolve();
    for (const [viewer, seat] of this.seats) {
      if (!seat.skipping && seat.waitingBytes > LAG_BYTES) this.redrawLater(viewer, seat);
      if (!seat.skipping) {
        seat.waitingBytes += data.length;
        seat.queue = seat.queue
          .then(() => viewer({ kind: 'output', data }))
          .then(() => void (seat.waitingBytes -= data.length));
      }
      pace = seat.queue;
    }
    return new Promise((resolve) => {
      this.release = resolve;
      void pace.then(resolve);
    });
  }

  private redrawLater(viewer: Viewer, seat: Seat): void {
    seat.skipping = true;
    seat.queue = seat.queue.then(async () => {
      seat.skipping = false;
      await viewer({ kind: 'output', data: Buffer.concat([FULL_RESET, await this.screen.replay()]) });
    });
  }
}
