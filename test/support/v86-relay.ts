// A relay on loopback that is a whole network: one router, which speaks ARP and DHCP, and greets on TCP.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { WebSocketServer } from 'ws';

const ROUTER_MAC = Buffer.from([2, 0, 0, 0, 0, 1]);
const ROUTER = [192, 0, 2, 1];
const GUEST = [192, 0, 2, 100];
const [TCP, UDP] = [6, 17];
const [FIN, SYN, ACK] = [1, 2, 16];

const u16 = (value: number) => [value >> 8, value & 255];

function checksum(bytes: Buffer) {
  let sum = 0;
  for (let i = 0; i < bytes.length; i += 2) sum += (bytes[i] << 8) | (bytes[i + 1] ?? 0);
  return 0xffff - (sum % 0xffff || 0xffff);
}

function ipPacket(protocol: number, payload: Buffer) {
  const header = Buffer.from([
    0x45,
    0,
    ...u16(20 + payload.length),
    0,
    0,
    0,
    0,
    64,
    protocol,
    0,
    0,
    ...ROUTER,
    ...GUEST,
  ]);
  header.writeUInt16BE(checksum(header), 10);
  return Buffer.concat([header, payload]);
}

function answerDhcp(request: Buffer) {
  const reply = Buffer.alloc(300);
  request.copy(reply, 0, 0, 240);
  reply[0] = 2;
  reply.set(GUEST, 16);
  // The first option is the type: a discovery gets an offer, and a request an acknowledgement.
  const type = request[242] === 1 ? 2 : 5;
  const addresses = [54, 3, 6].flatMap((option) => [option, 4, ...ROUTER]);
  reply.set([53, 1, type, 1, 4, 255, 255, 255, 0, 51, 4, 0, 1, 0, 0, ...addresses, 255], 240);
  return ipPacket(UDP, Buffer.from([0, 67, 0, 68, ...u16(8 + reply.length), 0, 0, ...reply]));
}

function answerTcp(segment: Buffer) {
  const opening = segment[13] & SYN;
  if (!opening && segment.readUInt32BE(8) !== 1) return undefined;
  const reply = Buffer.concat([Buffer.alloc(20), Buffer.from(opening ? '' : 'hello from the relay\n')]);
  reply.set([...segment.subarray(2, 4), ...segment.subarray(0, 2)]);
  reply.writeUInt32BE(opening ? 0 : 1, 4);
  reply.writeUInt32BE((segment.readUInt32BE(4) + (opening ? 1 : 0)) >>> 0, 8);
  reply.set([0x50, ACK | (opening ? SYN : FIN), 255, 255], 12);
  reply.writeUInt16BE(
    checksum(Buffer.from([...ROUTER, ...GUEST, 0, TCP, ...u16(reply.length), ...reply])),
    16,
  );
  return ipPacket(TCP, reply);
}

function answer(type: number, packet: Buffer) {
  if (type === 0x0806) {
    if (!packet.subarray(24, 28).equals(Buffer.from(ROUTER))) return undefined;
    return Buffer.from([...packet.subarray(0, 7), 2, ...ROUTER_MAC, ...ROUTER, ...packet.subarray(8, 18)]);
  }
  if (packet[9] === TCP) return answerTcp(packet.subarray(20));
  return packet[9] === UDP && packet.readUInt16BE(22) === 67 ? answerDhcp(packet.subarray(28)) : undefined;
}

export async function startRelay() {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  const senders = new Set<string>();
  server.on('connection', (socket) =>
    socket.on('message', (frame: Buffer) => {
      senders.add(frame.toString('hex', 6, 12));
      const reply = answer(frame.readUInt16BE(12), frame.subarray(14));
      if (reply)
        socket.send(Buffer.concat([frame.subarray(6, 12), ROUTER_MAC, frame.subarray(12, 14), reply]));
    }),
  );
  await once(server, 'listening');
  return { server, senders, url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}/private-path` };
}
