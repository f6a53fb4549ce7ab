import { connect, type Socket } from 'node:net';
import { WebSocket } from 'ws';
import type { Claim } from './rendezvous';

/** A quiet service is pinged after one tick, so a connection that is idle wakes it on every other. */
const TICK_MS = 2500;

/** Told again and again how long the service has owed an answer. Returning true closes the connection. */
export type SilenceListener = (milliseconds: number) => boolean;

/** The socket comes back paused, so that nothing arrives before its listeners are on. */
export function dial(claim: Claim, route: string, onSilence?: SilenceListener): Promise<WebSocket> {
  const connection = connect(claim.address);
  // VS Code sends every request through its proxy agent unless it has a socket path. This one is only a
  // placeholder, since a URL would escape the real one.
  const socket = new WebSocket(`ws+unix:/sandpiper:/${route}`, {
    createConnection: () => connection,
    headers: { authorization: claim.token },
    perMessageDeflate: false,
    // Masking guards against proxies, and there is none. A mask of zeros is skipped.
    generateMask: (mask) => void mask.fill(0),
  });
  if (onSilence) watchForSilence(connection, socket, onSilence);
  return new Promise((resolve, reject) => {
    connection.on('error', reject);
    socket.on('error', reject);
    socket.once('open', () => {
      socket.pause();
      resolve(socket);
    });
  });
}

/** It counts ticks and not time, so that a client that was itself suspended does not blame the service. */
function watchForSilence(connection: Socket, socket: WebSocket, onSilence: SilenceListener): void {
  let heard = 0;
  /** Undefined while no answer is owed. The handshake is the first. */
  let silentMs: number | undefined = 0;
  const timer = setInterval(() => {
    if (connection.bytesRead !== heard) {
      heard = connection.bytesRead;
      silentMs = undefined;
    } else if (silentMs === undefined) {
      if (socket.readyState === socket.OPEN) socket.ping();
      silentMs = 0;
    } else if (onSilence((silentMs += TICK_MS))) {
      socket.terminate();
    }
  }, TICK_MS).unref();
  connection.once('close', () => clearInterval(timer));
}
