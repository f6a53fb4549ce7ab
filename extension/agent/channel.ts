import { cancelled, SandpiperError } from '../sandbox/errors';
import { printable } from '../sandbox/text';
import type { Fields } from './fields';
import { Inflow, type Outlet, Outflow } from './flow';
import { FRAME, STATUSES, STREAM, violation } from './protocol';

export interface ChannelKind {
  /** The frame that opens it. */
  type: number;
  window: number;
  inputCredit: number;
  hasErrorStream?: boolean;
  /** Sees each frame first, and says whether it has dealt with it. */
  intercept?(type: number, fields: Fields): boolean;
}

/** The error that a `CLOSE` frame reports, if any. */
export function parseClose(fields: Fields): SandpiperError | undefined {
  const status = fields.oneOf(STATUSES);
  const message = printable(fields.str()) || 'The sandbox failed, and gave no reason.';
  return status === 'done' ? undefined : new SandpiperError(status, message);
}

/** The host's end of one channel. */
export class Channel implements Outlet {
  readonly input: Outflow;
  readonly output: Inflow;
  readonly errors: Inflow;
  /** Settles on `CLOSE`, a cancel or the end of the link, with the error if there is one. */
  readonly closed: Promise<SandpiperError | undefined>;
  private settle!: (error: SandpiperError | undefined) => void;

  constructor(
    private readonly outlet: Outlet,
    private readonly kind: ChannelKind,
  ) {
    this.input = new Outflow(this, STREAM.input, kind.inputCredit);
    this.output = new Inflow(this, STREAM.output, kind.window);
    this.errors = new Inflow(this, STREAM.errors, kind.window);
    if (!kind.hasErrorStream) this.errors.end();
    this.closed = new Promise((resolve) => (this.settle = resolve));
  }

  send(type: number, ...fields: Uint8Array[]): void {
    if (!this.input.stopped) this.outlet.send(type, ...fields);
  }

  congestion(): Promise<void> | undefined {
    return this.outlet.congestion();
  }

  receive(type: number, fields: Fields): void {
    if (this.kind.intercept?.(type, fields)) return;
    switch (type) {
      case FRAME.data:
        return this.inflowOf(fields).receive(fields.bytes(fields.remaining));
      case FRAME.end:
        return this.inflowOf(fields).end();
      case FRAME.credit:
        if (fields.u8() !== STREAM.input) throw violation('credit is for the wrong stream');
        return this.input.grant(fields.u32());
      case FRAME.close:
        return this.finish(parseClose(fields));
      default:
        throw violation(`a frame of type ${type} was not expected`);
    }
  }

  /** Output that has arrived can still be read. */
  finish(error: SandpiperError | undefined): void {
    this.input.stop();
    this.output.end();
    this.errors.end();
    this.settle(error);
  }

  /** Harmless on a channel that is closed. */
  cancel(): void {
    this.output.discard();
    this.errors.discard();
    if (this.input.stopped) return;
    this.send(FRAME.cancel);
    this.input.stop();
    this.settle(cancelled());
  }

  private inflowOf(fields: Fields): Inflow {
    const inflow = fields.oneOf([undefined, this.output, this.errors]);
    if (!inflow) throw violation('output is on the input stream');
    return inflow;
  }
}
