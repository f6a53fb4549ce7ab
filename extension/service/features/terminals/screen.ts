import { OutputLimiter, type Piece } from '../../../sandbox/output-limiter';
import { LEAVE_MODES, type TerminalSize } from '../../../sandbox/process';
import { NextChange } from '../../../sandbox/waiting';
import type { ScreenReply, ScreenRequest } from './screen-protocol';
import { ScreenThread } from './screen-thread';

/** Output waits for the parser beyond this much work. Less keeps Ctrl-C quick; more keeps the parser busy. */
const UNPARSED_COST = 128 * 1024;
/** Output is gathered up to this much work or time, because waking the thread costs more than a line does. */
const BATCH_COST = 32 * 1024;
const BATCH_MS = 4;

const ENTER_FULL_SCREEN = '\x1b[?1049h';
const LEAVE_FULL_SCREEN = '\x1b[?1049l';

interface Batch {
  parts: Uint8Array[];
  cost: number;
  /** Noted as it is written, since viewers come and go while it waits for the parser. */
  wasWatched?: boolean;
  timer?: NodeJS.Timeout;
}

export interface ScreenSetup {
  /** The folder of the service's bundles. */
  bundles: string;
  size: TerminalSize;
  /** An earlier replay, to start from. */
  stored?: string;
  /** Whether output that is written now reaches a terminal, which then answers its questions. */
  isWatched: () => boolean;
  /** The program asked something while nobody watched, and this is the answer. */
  onAnswer: (data: Uint8Array) => void;
  onPrompt: () => void;
  onCwd: (cwd: string) => void;
  /** The emulator failed, and the screen goes on from blank. */
  onLost: (reason: string) => void;
}

/**
 * What a terminal shows, kept so that a window that comes later can show the same. A thread of its own does the
 * parsing, so that no output delays anything else. It starts when first needed.
 */
export class Screen {
  /** Whether a full-screen program, such as an editor, has the screen, as far as the output has been parsed. */
  isFullScreen: boolean;

  private readonly limiter = new OutputLimiter();
  private thread?: ScreenThread;
  private size: TerminalSize;
  /** What the thread is to draw first. */
  private stored: Piece[];
  private batch: Batch = { parts: [], cost: 0 };
  private unparsed = 0;
  private readonly progress = new NextChange();
  private isDisposed = false;

  constructor(private readonly setup: ScreenSetup) {
    this.size = setup.size;
    this.isFullScreen = setup.stored?.includes(ENTER_FULL_SCREEN) ?? false;
    this.stored = [...this.limiter.limit(Buffer.from(setup.stored ?? ''))];
  }

  /**
   * Draws a program's output, and passes it on to `show` within the limits that keep a terminal responsive.
   * Settles when both have room for more.
   */
  async write(data: Uint8Array, show?: (data: Uint8Array) => Promise<void>): Promise<void> {
    for (const piece of this.limiter.limit(data)) await Promise.all([this.draw(piece), show?.(piece.data)]);
  }

  /** Undoes what a program that is gone had switched on, here and through `show`. */
  resetModes(show: (data: Uint8Array) => Promise<void>): void {
    void this.write(Buffer.from((this.isFullScreen ? LEAVE_FULL_SCREEN : '') + LEAVE_MODES), show);
  }

  /** Takes effect after what has been written, which was laid out for the size before. */
  resize(size: TerminalSize): void {
    this.sendBatch();
    if (this.thread || this.stored.length > 0) void this.request({ kind: 'resize', size });
    this.size = size;
  }

  /** Draws exactly what was written before this call, so that later output can follow it. It asks nothing. */
  async replay(): Promise<Buffer> {
    this.sendBatch();
    if (!this.thread) return Buffer.concat(this.stored.map(({ data }) => data));
    return Buffer.from((await this.request({ kind: 'replay' }))?.replay ?? []);
  }

  dispose(): void {
    this.isDisposed = true;
    this.thread?.close();
  }

  private async draw({ data, cost }: Piece): Promise<void> {
    const isWatched = this.setup.isWatched();
    if (this.batch.wasWatched !== isWatched) this.sendBatch();
    const { batch } = this;
    batch.wasWatched = isWatched;
    batch.parts.push(data);
    batch.cost += data.length + cost;
    if (batch.cost >= BATCH_COST) this.sendBatch();
    else batch.timer ??= setTimeout(() => this.sendBatch(), BATCH_MS);
    while (this.unparsed >= UNPARSED_COST) await this.progress.wait();
  }

  private sendBatch(): void {
    const { parts, cost, wasWatched, timer } = this.batch;
    if (parts.length === 0) return;
    clearTimeout(timer);
    this.batch = { parts: [], cost: 0 };
    void this.parse(Buffer.concat(parts), cost, !wasWatched);
  }

  private async parse(data: Uint8Array, cost: number, shouldAnswer = false): Promise<void> {
    this.unparsed += cost;
    const { answers, prompted, cwd } = (await this.request({ kind: 'write', data }))?.effects ?? {};
    this.unparsed -= cost;
    this.progress.announce();
    if (answers && shouldAnswer) this.setup.onAnswer(Buffer.from(answers));
    if (prompted) this.setup.onPrompt();
    if (cwd !== undefined) this.setup.onCwd(cwd);
  }

  private async request(request: ScreenRequest): Promise<ScreenReply | undefined> {
    if (this.isDisposed) return undefined;
    const reply = await (this.thread ?? this.start()).request(request);
    this.isFullScreen = reply?.isFullScreen ?? false;
    return reply;
  }

  private start(): ScreenThread {
    const thread = new ScreenThread(this.setup.bundles, this.size, (reason) => {
      this.thread = undefined;
      this.setup.onLost(reason);
    });
    this.thread = thread;
    for (const { data, cost } of this.stored.splice(0)) void this.parse(data, data.length + cost);
    return thread;
  }
}
