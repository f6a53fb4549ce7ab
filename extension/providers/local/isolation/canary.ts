// The proof that a sandbox is isolated: a file and a socket of the service's own, which its agent must fail to
// reach. The agent looks before it runs anything else, so its word can be taken.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';

export interface Canary {
  file: string;
  port: number;
  close: () => void;
}

export async function setCanary(file: string): Promise<Canary> {
  await writeFile(file, 'An isolated sandbox cannot read this.\n');
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { file, port: (server.address() as AddressInfo).port, close: () => server.close() };
}

const VERDICTS = new Map([
  ['file', "this computer's files"],
  ['socket', "this computer's network"],
  ['file socket', "this computer's files and network"],
]);

/** What the sandbox reached, from its agent's report. Silence proves nothing, and so fails. */
export function breachIn(report: string): string | undefined {
  return report === 'nothing'
    ? undefined
    : (VERDICTS.get(report) ?? 'what it must not reach, as far as can be told');
}
