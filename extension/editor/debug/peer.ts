import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import type { RemoteCommand } from '../../client/service-client';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { frame, FrameReader } from './framing';
import type { Target } from './target';

/** LLDB's adapter takes argv[0] for its own path, so the program is started by its full path. */
const BY_FULL_PATH = 'program=$(command -v "$0") || exit 127; exec "$program" "$@"';
const STDERR_CHARACTERS = 1000;
/** VS Code cannot push back, so a flood is held to what its window can draw. */
const MESSAGES_PER_MS = 2;
const BYTES_PER_MS = 20_000;
const SHORTEST_REST_MS = 50;

export interface PeerCommand {
  /** What messages call it. */
  title: string;
  argv: string[];
  env?: Record<string, string>;
}

/** A program in the sandbox that exchanges framed messages on its standard input and output. */
export class Peer {
  /** Settles once it and all that it started have ended: with the reason, unless it was told to or exited with 0. */
  readonly ended: Promise<Error | undefined>;
  private readonly command: RemoteCommand;

  constructor(
    { client, name, posix }: Pick<Target, 'client' | 'name' | 'posix'>,
    { argv, env, title }: PeerCommand,
    signal: AbortSignal,
    receive: (message: unknown) => void,
  ) {
    const reader = new FrameReader();
    const broken = new AbortController();
    let stderr = '';
    let restMs = 0;
    const rest = () => delay(restMs).then(() => (restMs = 0));
    const onOutput = async (data: Uint8Array, stream: 'stdout' | 'stderr') => {
      if (stream === 'stderr') stderr = (stderr + Buffer.from(data).toString()).slice(-STDERR_CHARACTERS);
      if (stream === 'stderr' || broken.signal.aborted || signal.aborted) return;
      try {
        restMs += data.length / BYTES_PER_MS;
        for (const message of reader.read(data)) {
          receive(message);
          restMs += 1 / MESSAGES_PER_MS;
          // A response travels through promises, and the event after it must not overtake it.
          await nextTurn();
          if (restMs >= SHORTEST_REST_MS) await rest();
        }
      } catch (error) {
        broken.abort(error);
      }
    };

    const request = {
      name,
      argv: posix ? ['sh', '-c', BY_FULL_PATH, ...argv] : argv,
      env,
      sync: true,
      endsTree: true,
    };
    this.command = client.exec(request, { signal: AbortSignal.any([signal, broken.signal]), onOutput });
    const failure = (text: string) => new SandpiperError('failed', `${title} in ${name} ${text}`.trim());
    this.ended = this.command.result.then(
      ({ code, stopped }) => {
        if (broken.signal.aborted) return failure(`was stopped. ${messageOf(broken.signal.reason)}`);
        if (stopped || code === 0) return undefined;
        if (code === 127) return failure(`could not start. Install ${argv[0]} there. ${stderr}`);
        return failure(`exited with code ${code}. ${stderr}`);
      },
      (error: Error) => error,
    );
  }

  send(message: object): void {
    void this.command.write(frame(message));
  }
}
