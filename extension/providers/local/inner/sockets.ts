import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Fields } from '../../../agent/fields';
import { FRAME } from '../../../agent/protocol';
import { messageOf } from '../../../sandbox/errors';
import type { ServedChannel } from './served-channel';

/** Connections wait while the host has as many open as it allows. Past this many in all, they are dropped. */
const MAX_CONNECTIONS = 512;

interface Listener {
  waiting: Socket[];
  onWaiting?: () => void;
}

interface Place {
  port: number;
  address: string;
}

export function placeOf(fields: Fields): Place {
  return { port: fields.u16(), address: fields.remaining > 0 ? fields.address() : '127.0.0.1' };
}

/** TCP on the sandbox's loopback. Each method returns when its channel is to be closed. */
export class Sockets {
  private readonly listeners = new Map<string, Listener>();

  async dial(channel: ServedChannel, port: number): Promise<void> {
    const socket = await connectTo('127.0.0.1', port).catch((error: unknown) =>
      connectTo('::1', port).catch(() => Promise.reject(unusable(port, error))),
    );
    await carry(channel, socket);
  }

  async listen(channel: ServedChannel, { port, address }: Place): Promise<void> {
    const listener: Listener = { waiting: [] };
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      listener.waiting.push(socket.on('error', () => undefined));
      listener.onWaiting?.();
    });
    server.maxConnections = MAX_CONNECTIONS;
    server.on('error', () => undefined).listen(port, address);
    await once(server, 'listening').catch((error: unknown) => Promise.reject(unusable(port, error)));
    this.listeners.set(`${address}:${port}`, listener);
    channel.send(FRAME.opened);

    await channel.over;
    this.listeners.delete(`${address}:${port}`);
    server.close();
    for (const socket of listener.waiting) socket.destroy();
  }

  async accept(channel: ServedChannel, { port, address }: Place): Promise<void> {
    const listener = this.listeners.get(`${address}:${port}`);
    if (!listener) throw unusable(port, 'the agent does not listen there');
    if (listener.waiting.length === 0) {
      await Promise.race([channel.over, new Promise<void>((resolve) => (listener.onWaiting = resolve))]);
    }
    const socket = listener.waiting.shift();
    if (socket) await carry(channel, socket);
  }
}

function unusable(port: number, cause: unknown): Error {
  return new Error(`Port ${port} in the sandbox cannot be used (${messageOf(cause)}).`);
}

async function connectTo(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).on('error', () => undefined);
  await once(socket, 'connect');
  return socket;
}

async function carry(channel: ServedChannel, socket: Socket): Promise<void> {
  void channel.over.then(() => socket.destroy());
  channel.send(FRAME.opened);

  const whenDone = (start: (done: (error?: Error | null) => void) => void) =>
    new Promise<void>((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  const inward = async () => {
    for (let bytes: Buffer | undefined; (bytes = await channel.input.read());) {
      const chunk = bytes;
      await whenDone((done) => socket.write(chunk, done));
    }
    await whenDone((done) => socket.end(done));
    channel.send(FRAME.drained);
  };
  const outward = async () => {
    for await (const bytes of socket.iterator({ destroyOnReturn: false })) {
      await channel.output.write(bytes as Buffer);
      await channel.output.flush();
    }
    await channel.output.end();
  };
  // Output that has been read is sent before a failed write closes the channel.
  const feeding = inward();
  feeding.catch(() => undefined);
  await outward();
  await feeding;
}
