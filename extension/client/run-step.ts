// Runs one step of a longer task in a sandbox, such as an install or a clone.
import { stripVTControlCharacters } from 'node:util';
import { SandpiperError } from '../sandbox/errors';
import { byteSize, count } from '../sandbox/text';
import type { ExecRequest } from './api';
import type { ServiceClient, TaskOptions } from './service-client';

const KEPT_CHARACTERS = 4000;
const SHOWN_LINES = 6;
const TRAFFIC_INTERVAL_MS = 500;

/** Its latest line is the progress. A failure throws its last lines, with the hosts that it was refused. */
export async function runStep(
  client: ServiceClient,
  title: string,
  request: ExecRequest,
  { signal, onProgress }: TaskOptions,
): Promise<void> {
  const decoder = new TextDecoder();
  let tail = '';
  const lines = () =>
    stripVTControlCharacters(tail)
      .split('\n')
      .map((line) => line.trimEnd().split('\r').at(-1)?.trim() ?? '')
      .filter(Boolean);
  let received = '';
  const report = () => onProgress?.([title + received, ...lines().slice(-1)].join(': '));
  report();
  // Without a terminal, most installers print nothing while they download.
  const timer = setInterval(() => {
    describeReceived(client, request.name).then(
      (text) => {
        received = text;
        if (isRunning) report();
      },
      () => undefined,
    );
  }, TRAFFIC_INTERVAL_MS);
  let isRunning = true;
  const command = client.exec(request, {
    signal,
    onOutput(data) {
      tail = (tail + decoder.decode(data, { stream: true })).slice(-KEPT_CHARACTERS);
      report();
    },
  });
  void command.endInput();
  const { code, warnings } = await command.result.finally(() => {
    isRunning = false;
    clearInterval(timer);
  });
  signal?.throwIfAborted();
  if (code === 0) return;
  const details = [...lines().slice(-SHOWN_LINES), ...warnings].join(' ');
  throw new SandpiperError('failed', `${title} failed with exit code ${code}. ${details}`.trim());
}

async function describeReceived(client: ServiceClient, name: string): Promise<string> {
  const { totals = [] } = await client.call.network(name);
  const bytes = totals.reduce((sum, total) => sum + (total.bytes?.received ?? 0), 0);
  const connections = totals.reduce((sum, { counts }) => sum + counts.allowed, 0);
  return bytes > 0 ? ` (${byteSize(bytes)} over ${count(connections, 'connection')})` : '';
}

/** Deletes a sandbox that holds nothing of the user's yet, if `work` fails or is cancelled. */
export async function orDiscard<T>(
  client: ServiceClient,
  sandbox: { name: string; identity: string },
  work: () => Promise<T>,
): Promise<T> {
  return work().catch(async (error: unknown) => {
    // The first error is the one to show. A sandbox that would not go stays in the list.
    await discard(client, sandbox).catch(() => undefined);
    throw error;
  });
}

export async function discard(client: ServiceClient, { name, identity }: { name: string; identity: string }) {
  return client.task({}, (task) => client.call.destroy(name, { identity, force: true }, task));
}
