import type { AgentConnection } from './connection';
import { Exchange } from './exchange';
import { address, type Fields, u16, u32 } from './fields';
import { FRAME, MAX_DATAGRAM, violation } from './protocol';

/** Datagrams past this many unanswered ones are dropped, as a busy server would. */
const MOST_UNANSWERED = 256;

export interface Datagram {
  /** Where it came from, or is going to. */
  peer: { address: string; port: number };
  bytes: Buffer;
}

export function encodeDatagram({ peer, bytes }: Datagram): Buffer {
  return Buffer.concat([address(peer.address), u32(peer.port), u32(bytes.length), bytes]);
}

export function parseDatagram(fields: Fields): Datagram {
  const peer = { address: fields.address(), port: fields.u32() };
  const length = fields.u32();
  if (length > MAX_DATAGRAM) throw violation(`a datagram has ${length} bytes`);
  return { peer, bytes: Buffer.from(fields.bytes(length)) };
}

export async function answerDatagrams(
  agent: AgentConnection,
  port: number,
  answer: (question: Buffer) => Promise<Buffer | undefined>,
): Promise<void> {
  const exchange = new Exchange(agent, FRAME.datagrams);
  await exchange.request.write(u16(port));
  await exchange.next((fields) => fields.flag());

  let unanswered = 0;
  async function reply({ peer, bytes: question }: Datagram): Promise<void> {
    unanswered++;
    const bytes = await answer(question).catch(() => undefined);
    if (bytes) {
      await exchange.request.write(encodeDatagram({ peer, bytes }));
      await exchange.request.flush();
    }
    unanswered--;
  }
  async function serve(): Promise<void> {
    while (await exchange.hasMore()) {
      const datagram = await exchange.next(parseDatagram);
      if (unanswered < MOST_UNANSWERED) void reply(datagram);
    }
  }
  serve().catch(() => exchange.cancel());
}
