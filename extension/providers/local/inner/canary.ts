import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';

/** Tries the service's canaries, and names those that can be reached. */
export async function reachCanaries(file: string, port: number): Promise<string> {
  const socket = connect(port, '127.0.0.1');
  const connects = await new Promise<boolean>((resolve) =>
    socket.on('connect', () => resolve(true)).on('error', () => resolve(false)),
  );
  socket.destroy();
  // Seatbelt lets a program learn that a file exists.
  const reads = await readFile(file).then(Boolean, () => false);
  return [reads && 'file', connects && 'socket'].filter(Boolean).join(' ') || 'nothing';
}
