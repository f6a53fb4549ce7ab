// Serves one tab. It gets PNGs that we have made, and never a byte of the server's.
import * as z from 'zod';
import { SCREEN_LIMITS } from '../../../client/screen';
import type { ViewerInput } from '../../../client/screen-view';
import { NextChange, untilAborted } from '../../../sandbox/waiting';
import type { StreamChannel } from '../../contract/streams';
import type { ScreenConnection } from './connection';
import { encodePng } from './png';
import { enclosing, type Framebuffer, type Rectangle } from './rfb/framebuffer';

const FASTEST_LEVEL = 1;
const pixel = z.int().min(0).max(SCREEN_LIMITS.side);

const ViewerInputSchema: z.ZodType<ViewerInput> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('shown') }),
  z.object({ kind: z.literal('key'), key: z.string().max(32), down: z.boolean() }),
  z.object({ kind: z.literal('text'), text: z.string().max(SCREEN_LIMITS.typedCharacters) }),
  z.object({ kind: z.literal('pointer'), x: pixel, y: pixel, buttons: z.int().min(0).max(127) }),
]);

export class Viewer {
  private readonly news = new NextChange();
  private changed: Rectangle | undefined;
  /** Another one means that the screen was resized. */
  private shown: Framebuffer | undefined;
  private isShowing = false;

  constructor(
    private readonly screen: ScreenConnection,
    private readonly channel: StreamChannel,
    private readonly onInput: () => void,
  ) {}

  /** Until the tab leaves. Throws if the screen does. */
  async serve(): Promise<void> {
    const { rfb } = this.screen;
    const stopListening = rfb.onDidChange((area) => {
      this.changed = enclosing(this.changed, area);
      this.news.announce();
    });
    const done = new AbortController();
    try {
      await untilAborted(Promise.race([this.takeInput(), this.sendFrames(done.signal)]), rfb.closed);
    } finally {
      stopListening();
      done.abort();
      this.news.announce();
    }
  }

  /** A slow tab gets fewer frames, and the server is asked for no more than it shows. */
  private async sendFrames(done: AbortSignal): Promise<void> {
    const { rfb } = this.screen;
    await rfb.refresh();
    while (!done.aborted) {
      if (!this.isShowing) rfb.askForChanges();
      if (this.isShowing || (this.shown && !this.changed)) await this.news.wait();
      else await rfb.look((screen) => this.sendFrame(screen));
    }
  }

  private async sendFrame(screen: Framebuffer): Promise<void> {
    const area = (this.shown === screen && this.changed) || screen.whole;
    [this.shown, this.changed, this.isShowing] = [screen, undefined, true];
    const png = await encodePng(screen, area, FASTEST_LEVEL);
    await this.channel.send({
      kind: 'frame',
      width: screen.width,
      height: screen.height,
      x: area.x,
      y: area.y,
      png,
    });
  }

  private async takeInput(): Promise<void> {
    const { screen } = this;
    const held = new Set<string>();
    let pointer = { x: 0, y: 0, buttons: 0 };
    try {
      for await (const message of this.channel) {
        const { data: input } = ViewerInputSchema.safeParse(message);
        if (input?.kind === 'shown') {
          this.isShowing = false;
          this.news.announce();
        } else if (input) this.onInput();
        if (input?.kind === 'text') await screen.type(input.text);
        if (input?.kind === 'pointer') {
          pointer = input;
          screen.rfb.pointer(input.x, input.y, input.buttons);
        }
        if (input?.kind === 'key') {
          held[input.down ? 'add' : 'delete'](input.key);
          await screen.hold(input.key, input.down);
        }
      }
    } finally {
      // The link is shared, so the server does not see the tab go.
      if (pointer.buttons) screen.rfb.pointer(pointer.x, pointer.y, 0);
      for (const key of held) await screen.hold(key, false);
    }
  }
}
