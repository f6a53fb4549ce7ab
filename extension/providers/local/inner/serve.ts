import type { Duplex } from 'node:stream';
import { type Fields, list, str, u32, u8 } from '../../../agent/fields';
import type { Greeting } from '../../../agent/connection';
import { FRAME, LINK_CHANNEL, MAX_SPAWN_PAYLOAD, REVISION, VERSION } from '../../../agent/protocol';
import { type Frame, Wire } from '../../../agent/wire';
import { SandpiperError } from '../../../sandbox/errors';
import type { Files } from '../../../sandbox/files';
import { serveDatagrams } from './datagrams';
import { serveApply, serveRead, serveScan, serveStat, serveWatch } from './files';
import type { Processes } from './processes';
import { closing, ServedChannel } from './served-channel';
import { placeOf, Sockets } from './sockets';

export interface Services {
  greeting: Omit<Greeting, 'revision'>;
  files: Required<Files>;
  processes: Processes;
}

/** Answers one link after another on a stream. Returns at a shutdown, or when the stream ends. */
export function serve(stream: Duplex, services: Services): Promise<void> {
  const { greeting, files, processes } = services;
  const channels = new Map<number, ServedChannel>();
  const sockets = new Sockets();

  function stopChannels(): void {
    for (const channel of channels.values()) channel.stop('goodbye');
    channels.clear();
  }

  async function shutDown(): Promise<void> {
    stopChannels();
    processes.killAll();
    const failure = await files.flush().catch((error: unknown) => error);
    wire.send(FRAME.close, LINK_CHANNEL, ...closing(failure));
    stream.end();
  }

  function open({ type, channel: number, fields }: Frame): void {
    const send = (type: number, ...fields: Uint8Array[]) => {
      wire.send(type, number, ...fields);
      if (type === FRAME.close) channels.delete(number);
    };
    const channel = new ServedChannel({ send, congestion: () => wire.congestion() }, fields.u32());
    channels.set(number, channel);
    answer(type, fields, channel, { ...services, sockets })
      .then(() => channel.output.flush())
      .then(
        () => channel.close(),
        (error: unknown) => channel.close(error),
      );
  }

  function receive(frame: Frame): void {
    const { type, channel, fields } = frame;
    if (type === FRAME.hello) {
      const { posix, root, shell } = greeting;
      wire.send(FRAME.ready, LINK_CHANNEL, u32(VERSION), u8(posix), str(root), list(shell), u32(REVISION));
    } else if (type === FRAME.goodbye) {
      stopChannels();
      // A turn later, so that commands are dead and terminals detached by the time that the host hears of it.
      setImmediate(() => wire.send(FRAME.close, LINK_CHANNEL, ...closing()));
    } else if (type === FRAME.shutdown) {
      void shutDown();
    } else if (type >= FRAME.spawn) {
      open(frame);
    } else {
      channels.get(channel)?.receive(type, fields);
    }
    // The host is trusted, so what this agent has no use for is passed over.
    fields.bytes(fields.remaining);
  }

  const wire = new Wire(stream, {
    maxPayload: MAX_SPAWN_PAYLOAD,
    maxString: MAX_SPAWN_PAYLOAD,
    receive,
    fail: (error) => stream.destroy(error as Error),
  });
  return new Promise((resolve, reject) =>
    stream.on('end', resolve).on('finish', resolve).on('error', reject),
  );
}

/** Returns when the channel is to be closed. It reads `fields` before its first wait. */
async function answer(
  type: number,
  fields: Fields,
  channel: ServedChannel,
  { files, processes, sockets }: Services & { sockets: Sockets },
): Promise<void> {
  switch (type) {
    case FRAME.spawn:
      return processes.spawn(channel, fields);
    case FRAME.attach:
      return processes.attach(channel, fields.str());
    case FRAME.scan:
      return serveScan(channel, files);
    case FRAME.stat:
      return serveStat(channel, files);
    case FRAME.read:
      return serveRead(channel, files);
    case FRAME.apply:
      return serveApply(channel, files);
    case FRAME.flush:
      return files.flush();
    case FRAME.watch:
      return serveWatch(channel, files);
    case FRAME.dial:
      return sockets.dial(channel, fields.u16());
    case FRAME.listen:
      return sockets.listen(channel, placeOf(fields));
    case FRAME.accept:
      return sockets.accept(channel, placeOf(fields));
    case FRAME.datagrams:
      return serveDatagrams(channel);
    default:
      throw new SandpiperError('unsupported', `This sandbox has no channels of type ${type}.`);
  }
}
