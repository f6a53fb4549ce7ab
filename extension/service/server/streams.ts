import { asPageChannel, type Channel } from '../../client/channel';
import { cancelled } from '../../sandbox/errors';
import { errorToWire, type StreamInput, type StreamOutput, type StreamRequest } from '../../client/wire';
import type { TerminalEvent } from '../../client/api';
import { runCommand } from '../processes/command';
import type { Service } from '../service';
import { syncOf } from '../synced-folder';
import type { Client } from './clients';
import { parseRequest, StreamInputSchema, StreamRequestSchema } from './schemas';

export type StreamChannel = Channel<unknown, StreamOutput | TerminalEvent | Uint8Array>;

/** Serves one stream's connection. Never throws. */
export async function serveStream(service: Service, client: Client, channel: StreamChannel): Promise<void> {
  // A connection that is not being read does not notice its other end go.
  client.closed.addEventListener('abort', () => channel.close(), { signal: channel.closed });
  try {
    await serve(
      service,
      client,
      channel,
      parseRequest('a stream', StreamRequestSchema, await channel.next()),
    );
  } catch (error) {
    await channel.send({ kind: 'error', error: errorToWire(service.withoutSecrets(error)) });
    await drain(channel);
  }
}

async function serve(service: Service, client: Client, channel: StreamChannel, request: StreamRequest) {
  switch (request.kind) {
    case 'page':
      return service.clients.redeem(request.ticket, asPageChannel(channel));
    case 'terminal':
      return serveTerminal(service, channel, request);
    case 'exec': {
      const sandbox = service.registry.get(request.request.name);
      const result = await client.runTask(request.task, (task) =>
        runCommand(
          sandbox,
          request.request,
          { input: inputOf(channel), output: (kind, data) => channel.send({ kind, data }) },
          task,
        ),
      );
      await channel.send({ kind: 'result', result });
      return drain(channel);
    }
    case 'read':
      await sendAll(channel, service.mountedFolder(client, request.name).read(request.path));
      break;
    case 'version': {
      const sandbox = service.registry.get(request.name);
      const engine = await syncOf(sandbox);
      if (request.side === 'sandbox') await sandbox.connection.use();
      await sendAll(channel, [await engine.readVersion(request.path, request.side, request.version)]);
      break;
    }
    case 'write':
      await service.mountedFolder(client, request.name).write(request.path, contentOf(channel), request);
  }
  await channel.send({ kind: 'done' });
  await drain(channel);
}

async function serveTerminal(
  service: Service,
  channel: StreamChannel,
  request: StreamRequest & { kind: 'terminal' },
) {
  const terminal = service.terminal(request.id);
  const viewer = (event: TerminalEvent) => channel.send(event);
  terminal.attach(viewer, request.size);
  try {
    for await (const input of inputOf(channel)) {
      if (input.kind === 'data') await terminal.write(input.data);
      if (input.kind === 'resize') terminal.resize(input.size);
      if (input.kind === 'restart') terminal.restart();
    }
  } finally {
    terminal.detach(viewer);
  }
}

/** What makes no sense, such as a size of zero from a hidden terminal, is passed over. */
async function* inputOf(channel: StreamChannel): AsyncIterable<StreamInput> {
  for await (const message of channel) {
    const { data } = StreamInputSchema.safeParse(message);
    if (data) yield data;
  }
}

async function* contentOf(channel: StreamChannel): AsyncIterable<Uint8Array> {
  for await (const input of inputOf(channel)) {
    if (input.kind !== 'data') return;
    yield input.data;
  }
  throw cancelled();
}

async function sendAll(channel: StreamChannel, parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>) {
  const PART_BYTES = 1024 * 1024;
  for await (const part of parts) {
    for (let at = 0; at < part.length; at += PART_BYTES) {
      if (channel.closed.aborted) throw cancelled();
      await channel.send({ kind: 'data', data: part.subarray(at, at + PART_BYTES) });
    }
  }
}

/** Reads on until the client closes, so that it is not stuck sending. */
async function drain(channel: StreamChannel): Promise<void> {
  while ((await channel.next().catch(() => undefined)) !== undefined);
  channel.close();
}
