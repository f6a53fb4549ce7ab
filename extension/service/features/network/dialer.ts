import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';

/** The only two ways in which the proxy touches the network. */
export interface Dialer {
  resolve: (host: string) => Promise<string[]>;
  connect: (address: string, port: number) => Promise<Duplex>;
}

const CONNECT_MS = 10_000;

export const SYSTEM_DIALER: Dialer = {
  resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  async connect(address, port) {
    const socket = connect({ host: address, port, allowHalfOpen: true });
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  },
};
