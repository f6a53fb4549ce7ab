import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import pLimit from 'p-limit';
import { WebSocketServer, type WebSocket } from 'ws';
import { LARGEST_MESSAGE_BYTES } from '../framing';
import type { InspectorGuard } from './guard';

/** Messages wait while a source map is read. */
const MOST_WAITING_BYTES = 2 * LARGEST_MESSAGE_BYTES;

/**
 * Offers an open inspector to one debugger, on this computer's loopback and at an address that nobody can guess.
 * When either hangs up, so does the other.
 */
export async function forwardInspector(
  inspector: WebSocket,
  guard: InspectorGuard,
  onFailure: (error: unknown) => void,
): Promise<string> {
  const path = `/${randomUUID()}`;
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, path });
  inspector.once('close', () => server.close());
  server.once('connection', (client) => {
    server.close();
    join(inspector, client, guard, onFailure);
  });
  await once(server, 'listening');
  return `ws://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
}

function join(
  inspector: WebSocket,
  client: WebSocket,
  guard: InspectorGuard,
  onFailure: (error: unknown) => void,
) {
  const inOrder = pLimit(1);
  let waitingBytes = 0;
  const fail = (error: unknown) => {
    inspector.removeAllListeners('message').terminate();
    inOrder.clearQueue();
    client.close();
    onFailure(error);
  };
  inspector.on('message', (data: Buffer) => {
    if ((waitingBytes += data.length) > MOST_WAITING_BYTES)
      return fail(new Error('It sent too much at once.'));
    inOrder(async () => {
      const passed = await guard.filter(data.toString());
      if (passed !== undefined) await new Promise((resolve) => client.send(passed, resolve));
      waitingBytes -= data.length;
    }).catch(fail);
  });
  inspector.once('close', () => void inOrder(() => client.close()));
  client.on('message', (data: Buffer) => inspector.send(inAsciiForWorkers(data.toString())));
  client.on('error', () => client.terminate());
  client.once('close', () => inspector.terminate());
}

/** Node garbles other characters on their way to a worker thread, such as those of a breakpoint's path. */
function inAsciiForWorkers(text: string): string {
  if (!text.includes('"method":"NodeWorker.sendMessageToWorker"')) return text;
  // The worker's message is JSON within JSON, hence two backslashes.
  return text.replace(
    /[\u0080-\uffff]/g,
    (unit) => `\\\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
