// The network of a machine that has a relay: each Ethernet frame is one message on a WebSocket.
// The service holds the socket for both hosts, so a page needs no way to the network.
import { createHash } from 'node:crypto';
import { WebSocket } from 'ws';
import type { Sandbox } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { FRAME_BYTES, PART_BYTES } from './machine/protocol';

const RETRY_MS = 3000;
const HANDSHAKE_MS = 30_000;

/** Like a cable, it drops what it cannot carry. */
export class Relay {
  readonly #url: URL;
  #socket: WebSocket | undefined;
  #retry: NodeJS.Timeout | undefined;
  #reported = false;

  constructor(
    url: string,
    private readonly onFrame: (frame: Uint8Array) => void,
    private readonly log: (line: string) => void,
  ) {
    this.#url = new URL(url);
    this.#connect();
  }

  send(frame: Uint8Array): void {
    const socket = this.#socket;
    if (socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < PART_BYTES) socket.send(frame);
  }

  close(): void {
    clearTimeout(this.#retry);
    const socket = this.#socket;
    this.#socket = undefined;
    socket?.terminate();
  }

  #connect(): void {
    // Only the origin is logged: the rest may hold a token.
    const { origin } = this.#url;
    const options = { maxPayload: FRAME_BYTES, handshakeTimeout: HANDSHAKE_MS, perMessageDeflate: false };
    const socket = (this.#socket = new WebSocket(this.#url, options));
    let why = 'it closed the connection';
    socket.on('open', () => {
      this.#reported = false;
      this.log(`Connected to the relay at ${origin}. Its traffic bypasses the network list.`);
    });
    socket.on('message', (data: Buffer, isBinary) => isBinary && this.onFrame(data));
    socket.on('error', (error) => (why = printable(error.message)));
    socket.on('close', () => {
      if (this.#socket !== socket) return;
      if (!this.#reported)
        this.log(`The relay at ${origin} is out of reach (${why}). It will be tried again.`);
      this.#reported = true;
      this.#retry = setTimeout(() => this.#connect(), RETRY_MS);
    });
  }
}

/** Address, route and name servers all come from the relay's DHCP, which is asked until it answers. */
const CONFIGURE = `
cat > /run/dhcp-event <<'END'
#!/bin/sh
[ "$1" = bound ] || exit 0
busybox ip addr flush dev eth0
busybox ip addr add "$ip/$mask" dev eth0
[ -z "$router" ] || busybox ip route add default via "\${router%% *}"
for server in $dns; do echo "nameserver $server"; done > /etc/resolv.conf
END
chmod +x /run/dhcp-event
[ ! -e /run/dhcp.pid ] || kill -9 "$(cat /run/dhcp.pid)"
busybox ip link set eth0 address "$1" && busybox ip link set eth0 up &&
  busybox udhcpc -b -t 5 -T 1 -A 3 -i eth0 -s /run/dhcp-event -p /run/dhcp.pid`;

/** Returns whether it worked, once the card has an address or has waited some seconds for one. */
export async function configureNetwork(sandbox: Sandbox, identity: string): Promise<boolean> {
  // Machines from one snapshot, and forks, would otherwise share a hardware address.
  const unique = createHash('sha256').update(identity).digest('hex').slice(0, 10);
  const address = `02${unique.replace(/../g, ':$&')}`;
  const script = `exec >/dev/null 2>&1 ${CONFIGURE}`;
  const process = await sandbox.spawn({ argv: ['sh', '-c', script, 'sh', address] });
  const end = await process.ended;
  process.dispose();
  return end.kind === 'exit' && end.code === 0;
}
