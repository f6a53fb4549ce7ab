import { type Fields, str, u8 } from '../../../agent/fields';
import { Inflow, type Outlet, Outflow } from '../../../agent/flow';
import { FRAME, INPUT_WINDOW, STATUSES, STREAM, violation } from '../../../agent/protocol';
import { messageOf, SandpiperError } from '../../../sandbox/errors';

const MAX_MESSAGE_LENGTH = 2000;

/** The payload of a `CLOSE` frame. */
export function closing(error?: unknown): Buffer[] {
  if (error === undefined) return [u8(STATUSES.indexOf('done')), str('')];
  const code = error instanceof SandpiperError && STATUSES.includes(error.code) ? error.code : 'failed';
  return [u8(STATUSES.indexOf(code)), explanation(error)];
}

export function explanation(error: unknown): Buffer {
  return str(messageOf(error).slice(0, MAX_MESSAGE_LENGTH));
}

/** The agent's end of one channel. */
export class ServedChannel implements Outlet {
  readonly input: Inflow;
  readonly output: Outflow;
  readonly errors: Outflow;
  /** Settles when the channel is over, saying how. */
  readonly over: Promise<'closed' | 'goodbye'>;
  /** Takes the frames that are particular to a kind of channel. */
  onControl: ((type: number, fields: Fields) => void) | undefined;
  private settle!: (how: 'closed' | 'goodbye') => void;

  constructor(
    private readonly outlet: Outlet,
    window: number,
  ) {
    this.input = new Inflow(this, STREAM.input, INPUT_WINDOW);
    this.output = new Outflow(this, STREAM.output, window);
    this.errors = new Outflow(this, STREAM.errors, window);
    this.over = new Promise((resolve) => (this.settle = resolve));
  }

  send(type: number, ...fields: Uint8Array[]): void {
    if (!this.output.stopped) this.outlet.send(type, ...fields);
  }

  congestion(): Promise<void> | undefined {
    return this.outlet.congestion();
  }

  receive(type: number, fields: Fields): void {
    switch (type) {
      case FRAME.data:
        fields.u8();
        return this.input.receive(fields.bytes(fields.remaining));
      case FRAME.end:
        fields.u8();
        return this.input.end();
      case FRAME.credit:
        return (fields.u8() === STREAM.output ? this.output : this.errors).grant(fields.u32());
      case FRAME.cancel:
        return this.close();
      default:
        if (!this.onControl) throw violation(`a frame of type ${type} was not expected`);
        return this.onControl(type, fields);
    }
  }

  close(error?: unknown): void {
    this.send(FRAME.close, ...closing(error));
    this.stop('closed');
  }

  /** Input that has arrived can still be read. */
  stop(how: 'closed' | 'goodbye'): void {
    this.input.end();
    this.output.stop();
    this.errors.stop();
    this.settle(how);
  }
}
