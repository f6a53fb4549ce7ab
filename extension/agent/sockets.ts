import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { SandpiperError } from '../sandbox/errors';
import type { ListenOptions } from '../sandbox/provider';
import { withAbortListener } from '../sandbox/waiting';
import type { Channel } from './channel';
import type { AgentConnection } from './connection';
import { address, u16 } from './fields';
import { FRAME, INPUT_WINDOW, MAX_ACCEPTED, SOCKET_WINDOW, violation } from './protocol';

/** After a failed accept, as when the sandbox is out of descriptors. */
const RETRY_MS = 1000;

export async function dial(agent: AgentConnection, port: number): Promise<Duplex> {
  return connectionOver(await openSocket(agent, FRAME.dial, port));
}

export async function listen(
  agent: AgentConnection,
  port: number,
  onConnection: (connection: Duplex) => void,
  options: ListenOptions = {},
): Promise<void> {
  const { channel } = await openSocket(agent, FRAME.listen, port, options);
  const stop = () => channel.cancel();
  void withAbortListener(options.signal, stop, () => acceptAll(agent, port, onConnection, options));
}

/** The host asks for each connection, so a sandbox cannot have more open than the host allows. */
async function acceptAll(
  agent: AgentConnection,
  port: number,
  onConnection: (connection: Duplex) => void,
  options: ListenOptions,
): Promise<void> {
  const inSlot = pLimit(MAX_ACCEPTED);
  while (!agent.closed.aborted && !options.signal?.aborted) {
    const release = await new Promise<() => void>((taken) => void inSlot(() => new Promise<void>(taken)));
    try {
      const socket = await openSocket(agent, FRAME.accept, port, options);
      onConnection(connectionOver(socket).on('close', release));
    } catch {
      await sleep(RETRY_MS, undefined, { ref: false });
      release();
    }
  }
}

interface OpenSocket {
  channel: Channel;
  /** Settles once the agent has passed all of the input on, and its end. */
  drained: Promise<undefined>;
}

async function openSocket(
  agent: AgentConnection,
  type: number,
  port: number,
  options: ListenOptions = {},
): Promise<OpenSocket> {
  if (!Number.isInteger(port) || port < 1 || port > 0xffff) {
    throw new SandpiperError('usage', `${port} is not a port. Give a number from 1 to 65535.`);
  }
  const expected = new Map<number, (nothing: undefined) => void>();
  const frame = (type: number) => new Promise<undefined>((arrived) => expected.set(type, arrived));
  const [opened, drained] = [frame(FRAME.opened), frame(FRAME.drained)];
  const intercept = (type: number) => {
    expected.get(type)?.(undefined);
    return expected.delete(type);
  };
  const channel = agent.open(
    { type, window: SOCKET_WINDOW, inputCredit: INPUT_WINDOW, intercept },
    u16(port),
    ...(options.address ? [address(options.address)] : []),
  );

  const giveUp = () => channel.cancel();
  const failure = await withAbortListener(options.signal, giveUp, () =>
    Promise.race([opened, channel.closed]),
  );
  if (!expected.has(FRAME.opened)) return { channel, drained };
  if (!failure) agent.fail(violation('a socket was closed before it opened'));
  if (failure?.code === 'failed') throw new SandpiperError('unavailable', failure.message);
  throw failure ?? agent.closed.reason;
}

/** A reset or a lost link destroys it with an error, once what had arrived is read or at the next write. */
function connectionOver({ channel, drained }: OpenSocket): Duplex {
  let failure: SandpiperError | undefined;
  const connection = new Duplex({
    read() {
      void channel.output.read().then((bytes) => {
        if (bytes) this.push(bytes);
        else if (failure) this.destroy(failure);
        else this.push(null);
      });
    },
    // The window is the buffer, and reading ahead would let an error overtake the last bytes.
    readableHighWaterMark: 0,
    write(bytes: Buffer, _encoding, done) {
      void channel.input
        .write(bytes)
        .then(() => channel.input.flush())
        .then(() => done(failure));
    },
    final(done) {
      void channel.input
        .end()
        .then(() => Promise.race([drained, channel.closed]))
        .then(done);
    },
    destroy(error, done) {
      channel.cancel();
      done(error);
    },
  });
  void channel.closed.then((error) => {
    failure = error;
    if (error && connection.readableEnded) connection.destroy(error);
  });
  // A sandbox must not be able to crash a caller that has no use for errors.
  return connection.on('error', () => undefined);
}
