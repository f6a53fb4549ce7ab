// Runs one step of a longer task in a sandbox, such as an install or a clone.
import { stripVTControlCharacters } from 'node:util';
import { SandpiperError } from '../sandbox/errors';
import type { ExecRequest } from './api';
import type { ServiceClient, TaskOptions } from './service-client';

const KEPT_CHARACTERS = 4000;
const SHOWN_LINES = 6;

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
  onProgress?.(title);
  const command = client.exec(request, {
    signal,
    onOutput(data) {
      tail = (tail + decoder.decode(data, { stream: true })).slice(-KEPT_CHARACTERS);
      onProgress?.([title, ...lines().slice(-1)].join(': '));
    },
  });
  void command.endInput();
  const { code, warnings } = await command.result;
  signal?.throwIfAborted();
  if (code === 0) return;
  const details = [...lines().slice(-SHOWN_LINES), ...warnings].join(' ');
  throw new SandpiperError('failed', `${title} failed with exit code ${code}. ${details}`.trim());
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
