import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { encodeDatagram, parseDatagram } from '../../../agent/datagrams';
import { u8 } from '../../../agent/fields';
import { MAX_DATAGRAM } from '../../../agent/protocol';
import { RecordReader } from '../../../agent/record-reader';
import type { ServedChannel } from './served-channel';

/** While the host is not reading, later datagrams are dropped. */
const MOST_UNSENT = 256;

/** UDP on the sandbox's loopback. Returns when its channel is to be closed. */
export async function serveDatagrams(channel: ServedChannel): Promise<void> {
  const request = new RecordReader(channel.input, 0, async () => new Error('The request was cut short.'));
  const port = await request.next((fields) => fields.u16());
  const socket = createSocket({ type: 'udp4', reuseAddr: true }).on('error', () => undefined);
  try {
    await once(socket.bind(port, '127.0.0.1'), 'listening');
    await channel.output.write(u8(true));
    let unsent = 0;
    socket.on('message', (bytes, peer) => {
      if (unsent >= MOST_UNSENT || bytes.length > MAX_DATAGRAM) return;
      unsent++;
      void channel.output
        .write(encodeDatagram({ peer, bytes }))
        .then(() => channel.output.flush())
        .then(() => unsent--);
    });
    while (await request.hasMore()) {
      const { peer, bytes } = await request.next(parseDatagram);
      socket.send(bytes, peer.port, peer.address);
    }
  } finally {
    socket.close();
  }
}
