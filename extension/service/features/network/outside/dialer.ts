import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';

/** The only two ways in which the proxy touches the network. */
export interface Dialer {
  resolve: (host: string) => Promise<string[]>;
  /** It is given a name only for the user's own proxy. */
  connect: (address: string, port: number) => Promise<Socket>;
}

const CONNECT_MS = 10_000;

export const SYSTEM_DIALER: Dialer = {
  resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  async connect(address, port) {
    const socket = connect({ host: address, port, allowHalfOpen: true, noDelay: true });
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  },
};
