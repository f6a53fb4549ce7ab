// A stream carries bytes on a connection of its own. Its first message names its kind, and is its request.
import * as z from 'zod';
import type { Channel } from '../../client/channel';
import type { TerminalEvent } from '../../client/model';
import type { ScreenFrame } from '../../client/screen-view';
import type { StreamInput, StreamOutput } from '../../client/wire';
import { cancelled } from '../../sandbox/errors';
import type { Client } from './client';
import { TerminalSizeSchema } from './record';

export type StreamChannel = Channel<unknown, StreamOutput | TerminalEvent | ScreenFrame | Uint8Array>;

export interface Stream<Request = unknown> {
  readonly fields: z.ZodRawShape;
  /** What it throws is sent to the client. */
  readonly serve: (request: unknown, channel: StreamChannel, client: Client) => void | Promise<void>;
  /** What a client sends. Only the type exists. */
  readonly request?: Request;
}

export function stream<Fields extends z.ZodRawShape>(
  fields: Fields,
  serve: (
    request: z.output<z.ZodObject<Fields>>,
    channel: StreamChannel,
    client: Client,
  ) => void | Promise<void>,
): Stream<z.input<z.ZodObject<Fields>>> {
  return { fields, serve: serve as Stream['serve'] };
}

/** The first message of any of these streams. */
export type Requests<Streams> = {
  [Kind in keyof Streams]: Streams[Kind] extends Stream<infer Request> ? { kind: Kind } & Request : never;
}[keyof Streams];

const PART_BYTES = 1024 * 1024;

const StreamInputSchema: z.ZodType<StreamInput> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('data'), data: z.instanceof(Uint8Array) }),
  z.object({ kind: z.literal('end') }),
  z.object({ kind: z.literal('resize'), size: TerminalSizeSchema }),
  z.object({ kind: z.literal('restart') }),
]);

/** What makes no sense, such as a size of zero from a hidden terminal, is passed over. */
export async function* inputOf(channel: StreamChannel): AsyncIterable<StreamInput> {
  for await (const message of channel) {
    const { data } = StreamInputSchema.safeParse(message);
    if (data) yield data;
  }
}

/** The bytes that the client sends. Throws if it leaves before their end. */
export async function* contentOf(channel: StreamChannel): AsyncIterable<Uint8Array> {
  for await (const input of inputOf(channel)) {
    if (input.kind !== 'data') return;
    yield input.data;
  }
  throw cancelled();
}

/** Answers with these bytes, and ends the stream. */
export async function sendContent(
  channel: StreamChannel,
  parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<void> {
  for await (const part of parts) {
    for (let at = 0; at < part.length; at += PART_BYTES) {
      if (channel.closed.aborted) throw cancelled();
      await channel.send({ kind: 'data', data: part.subarray(at, at + PART_BYTES) });
    }
  }
  await finish(channel);
}

/** Sends the last message, and reads on until the client closes, so that it is not stuck sending. */
export async function finish(channel: StreamChannel, last: StreamOutput = { kind: 'done' }): Promise<void> {
  await channel.send(last);
  while ((await channel.next().catch(() => undefined)) !== undefined);
  channel.close();
}
