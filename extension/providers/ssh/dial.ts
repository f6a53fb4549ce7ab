import { Duplex } from 'node:stream';
import { errorSummary, stop } from '../../host/gateway/gateway';
import { SandpiperError } from '../../sandbox/errors';
import type { SshClient } from './client';

/** Only its debugging output tells that the port has accepted: over a shared login, and over one of its own. */
const ACCEPTED = /^debug\d: (.*master session id: |channel \d+: open confirm )/m;

/** Connects to a port on the host's loopback. The connection ends when `closed` aborts. */
export async function dial(client: SshClient, port: number, closed: AbortSignal): Promise<Duplex> {
  closed.throwIfAborted();
  const program = await client.run(['-W', `localhost:${port}`, '-o', 'LogLevel=DEBUG2']);
  const hangUp = () => stop(program);
  if (closed.aborted) hangUp();
  closed.addEventListener('abort', hangUp);
  void program.ended.then(() => closed.removeEventListener('abort', hangUp));

  let log = '';
  const accepted = await new Promise<boolean>((resolve) => {
    program.stderr.setEncoding('utf8').on('end', () => resolve(false));
    program.stderr.on('data', (text: string) => {
      log = log.slice(-4000) + text;
      if (ACCEPTED.test(log)) resolve(true);
    });
  });
  if (accepted) {
    return Duplex.from({ readable: program.stdout, writable: program.stdin }).once('close', hangUp);
  }
  hangUp();
  closed.throwIfAborted();
  const words = errorSummary(log.split('\n').findLast((line) => line && !line.startsWith('debug')) ?? '');
  throw new SandpiperError(
    'unavailable',
    `Port ${port} of ${client.host} refused the connection (${words}). ` +
      'Check that a program listens there, and that the host allows TCP forwarding.',
  );
}
