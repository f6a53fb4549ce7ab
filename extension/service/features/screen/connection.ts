// One link to a running screen, which actions, pictures and tabs share.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { keysOfText, keysymOf } from '../../../client/keysyms';
import type { Picture } from '../../../client/screen';
import type { Display, StartedDisplay } from './display';
import { Keymap, neighboursOf } from './keymap';
import { encodePng } from './png';
import { RfbClient } from './rfb/client';

/** Typing waits for the server after this many characters, so that it can be cancelled. */
const TYPED_AT_ONCE = 200;
/** A picture counts as still after the first time, and is taken anyway after the second. */
const STILL_MS = [300, 2000] as const;
const PNG_LEVEL = 6;

export class ScreenConnection {
  private readonly keysInTurn = pLimit(1);
  private keymap = new Keymap();

  private constructor(
    readonly rfb: RfbClient,
    private readonly display: Display,
    private readonly started: StartedDisplay,
  ) {}

  static async open(display: Display, started: StartedDisplay): Promise<ScreenConnection> {
    const rfb = await RfbClient.connect(await display.connect());
    return new ScreenConnection(rfb, display, started);
  }

  async observe(): Promise<Picture> {
    await this.rfb.refresh();
    return this.rfb.look(async (screen) => {
      const { width, height, whole } = screen;
      return { width, height, png: await encodePng(screen, whole, PNG_LEVEL) };
    });
  }

  /** Gives programs time to draw what input has caused. */
  async settle(): Promise<void> {
    const { rfb } = this;
    await rfb.refresh();
    const start = Date.now();
    let changedAt = start;
    const stopListening = rfb.onDidChange(() => (changedAt = Date.now()));
    while (Date.now() - changedAt < STILL_MS[0] && Date.now() - start < STILL_MS[1]) {
      rfb.askForChanges();
      await sleep(STILL_MS[0] / 6);
    }
    stopListening();
  }

  /** The window manager holds a click back until it has focused the window, and later input would overtake it. */
  async deliverClick(): Promise<void> {
    await this.rfb.sync();
    if (this.started.hasWindowManager) await this.display.awaitRest('windowManager');
  }

  /** Presses the keys in order, and releases them in reverse. */
  async press(keys: string[]): Promise<void> {
    const keysyms = keysymsOf(keys);
    await this.keysInTurn(async () => {
      for (const keysym of keysyms) if (!this.keymap.has(keysym)) await this.addKeys([keysym]);
      for (const keysym of keysyms) this.rfb.key(keysym, true);
      for (const keysym of keysyms.reverse()) this.rfb.key(keysym, false);
    });
  }

  async hold(key: string, down: boolean): Promise<void> {
    const keysym = keysymOf(key);
    if (keysym === undefined) return;
    await this.keysInTurn(async () => {
      if (down && !this.keymap.has(keysym)) await this.addKeys([keysym, ...neighboursOf(keysym)]);
      this.rfb.key(keysym, down);
    });
  }

  async type(text: string, signal?: AbortSignal): Promise<void> {
    const keysyms = keysymsOf(keysOfText(text));
    await this.keysInTurn(async () => {
      for (const [index, keysym] of keysyms.entries()) {
        if (index % TYPED_AT_ONCE === TYPED_AT_ONCE - 1) await this.rfb.sync();
        if (!this.keymap.has(keysym)) await this.addKeys(keysyms.slice(index));
        signal?.throwIfAborted();
        for (const down of [true, false]) this.rfb.key(keysym, down);
      }
    });
  }

  private async addKeys(wanted: number[]): Promise<void> {
    const { keymap, evicts } = this.keymap.with(wanted);
    await this.rfb.sync();
    // A program looks a key up when it gets to it, so it must first have read those that are about to change.
    if (evicts) await this.display.awaitRest('programs');
    await this.display.loadKeymap(this.started, keymap.toString());
    this.keymap = keymap;
  }
}

/** Keys that X has no name for are passed over. */
function keysymsOf(keys: string[]): number[] {
  return keys.flatMap((key) => keysymOf(key) ?? []);
}
