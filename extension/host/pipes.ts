// Node gives a child sockets for its standard streams, and Linux refuses to open a socket by name: with those,
// `echo > /dev/stderr` fails. Node cannot make a pipe, so a shell makes three and they are opened through /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';
import { Socket } from 'node:net';

const HOLD_THREE_PIPES =
  'exec 6<&0; : | { : | { : | { read pid rest </proc/self/stat; echo $pid; read rest <&6; } 5<&0; } 4<&0; } 3<&0';

export interface Pipes {
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
  /** For the child. The caller closes them once it has started. */
  childEnds: number[];
}

export async function openPipes(): Promise<Pipes> {
  const holder = spawn('/bin/sh', ['-c', HOLD_THREE_PIPES], { env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
  const opened: number[] = [];
  try {
    await once(holder, 'spawn');
    await once(holder.stdout, 'readable');
    const pid = Number(holder.stdout.read());
    const open = (pipe: number, mode: number) => {
      const descriptor = openSync(`/proc/${pid}/fd/${pipe}`, mode);
      opened.push(descriptor);
      return descriptor;
    };
    const { O_RDONLY, O_WRONLY } = constants;
    const childEnds = [open(3, O_RDONLY), open(4, O_WRONLY), open(5, O_WRONLY)];
    const [input, output, errors] = [open(3, O_WRONLY), open(4, O_RDONLY), open(5, O_RDONLY)];
    return {
      childEnds,
      stdin: new Socket({ fd: input, readable: false }),
      stdout: new Socket({ fd: output, writable: false }),
      stderr: new Socket({ fd: errors, writable: false }),
    };
  } catch (error) {
    for (const descriptor of opened) closeSync(descriptor);
    throw error;
  } finally {
    holder.stdin?.destroy();
    holder.stdout?.destroy();
  }
}
