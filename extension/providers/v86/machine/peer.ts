import { Packr } from 'msgpackr';
import * as z from 'zod';

type Calls = Record<string, { takes: z.ZodType; gives: z.ZodType }>;

export type Handlers<C extends Calls> = {
  [Name in keyof C]: (argument: z.infer<C[Name]['takes']>) => Answer<z.infer<C[Name]['gives']>>;
};
type Answer<T> = T extends undefined ? void | Promise<void> : Promise<T>;

export interface Wire {
  /** The message is the only view of its buffer, which may be transferred. */
  send: (message: Uint8Array<ArrayBuffer>) => void;
  /** Runs a task after those that are waiting, with no minimum delay. */
  soon: (task: () => void) => void;
}

const Packet = z.object({ id: z.int(), call: z.string().optional(), value: z.unknown().optional() });
type Packet = z.infer<typeof Packet>;
const Message = z.array(Packet);

interface Pending {
  gives: z.ZodType;
  resolve: (value: unknown) => void;
  reject: (reason: Error) => void;
}

/**
 * Calls in both directions, checked against schemas. The calls and answers of one turn share a message,
 * because a webview's messages are slow. No error crosses the wire: any error is the end of the machine.
 */
export class Peer<Ours extends Calls, Theirs extends Calls> {
  readonly #packr = new Packr({ useRecords: false, structuredClone: false });
  readonly #pending = new Map<number, Pending>();
  #outgoing: Packet[] = [];
  #nextId = 0;
  #closed: Error | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly calls: { ours: Ours; theirs: Theirs },
    private readonly handlers: Handlers<Ours>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  call<Name extends keyof Theirs & string>(
    call: Name,
    ...[value]: undefined extends z.infer<Theirs[Name]['takes']> ? [] : [z.infer<Theirs[Name]['takes']>]
  ): Promise<z.infer<Theirs[Name]['gives']>> {
    if (this.#closed) return Promise.reject(this.#closed);
    const { gives } = this.calls.theirs[call] as Calls[string];
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      this.#pending.set(id, { gives, resolve: resolve as Pending['resolve'], reject });
      this.#send({ id, call, value });
    });
  }

  receive(message: Uint8Array): void {
    try {
      for (const packet of Message.parse(this.#packr.unpack(message))) {
        if (this.#closed) return;
        if (packet.call === undefined) this.#settle(packet);
        else this.#serve(packet.call, packet);
      }
    } catch (cause) {
      this.onFailure(new Error('it sent a malformed message', { cause }));
    }
  }

  close(reason: Error): void {
    this.#closed ??= reason;
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
  }

  #settle({ id, value }: Packet): void {
    const pending = this.#pending.get(id);
    if (!pending) throw new Error('An answer to no call.');
    pending.resolve(pending.gives.parse(value));
    this.#pending.delete(id);
  }

  #serve(call: string, { id, value }: Packet): void {
    const schemas = Object.hasOwn(this.calls.ours, call) ? this.calls.ours[call] : undefined;
    if (!schemas) throw new Error('An unknown call.');
    const argument = schemas.takes.parse(value);
    const handler = this.handlers[call] as (argument: unknown) => unknown;
    new Promise((resolve) => resolve(handler(argument))).then(
      (answer) => this.#send({ id, value: answer }),
      this.onFailure,
    );
  }

  #send(packet: Packet): void {
    if (this.#outgoing.push(packet) > 1) return;
    this.wire.soon(() => {
      const packets = this.#outgoing;
      this.#outgoing = [];
      // The copy is needed: the packer writes every message into one buffer.
      if (!this.#closed) this.wire.send(new Uint8Array(this.#packr.pack(packets)));
    });
  }
}
