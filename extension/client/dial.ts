import { connect } from 'node:net';
import { WebSocket } from 'ws';
import type { Claim } from './rendezvous';

/** The socket comes back paused, so that nothing arrives before its listeners are on. */
export function dial(claim: Claim, route: string): Promise<WebSocket> {
  // VS Code sends every request through its proxy agent unless it has a socket path. This one is only a
  // placeholder, since a URL would escape the real one.
  const socket = new WebSocket(`ws+unix:/sandpiper:/${route}`, {
    createConnection: () => connect(claim.address),
    headers: { authorization: claim.token },
    perMessageDeflate: false,
    // Masking guards against proxies, and there is none. A mask of zeros is skipped.
    generateMask: (mask) => void mask.fill(0),
  });
  return new Promise((resolve, reject) => {
    socket.on('error', reject);
    socket.once('open', () => {
      socket.pause();
      resolve(socket);
    });
  });
}
