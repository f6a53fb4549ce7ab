import { existsSync } from 'node:fs';
import { connect } from 'node:net';

/** Tries the service's canaries, and names those that can be reached. */
export async function reachCanaries(file: string, port: number): Promise<string> {
  const socket = connect(port, '127.0.0.1');
  const connects = await new Promise<boolean>((resolve) =>
    socket.on('connect', () => resolve(true)).on('error', () => resolve(false)),
  );
  socket.destroy();
  return [existsSync(file) && 'file', connects && 'socket'].filter(Boolean).join(' ') || 'nothing';
}
