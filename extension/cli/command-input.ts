// Passes what is typed or piped here on to a command.
import type { Readable } from 'node:stream';
import type { RemoteCommand } from '../client/service-client';

const CTRL_D = Buffer.of(4);
const LINE_FEED = 0x0a;

/** Returns a function that stops it, and leaves the input for whoever reads next. */
export function passInput(from: Readable, command: RemoteCommand, onTerminal: boolean): () => void {
  let atLineStart = true;
  let stopped = false;
  const pass = (data: Buffer) => {
    atLineStart = data.at(-1) === LINE_FEED;
    from.pause();
    const readOn = () => stopped || from.resume();
    command.write(data).then(readOn, () => undefined);
  };
  const end = () => {
    // A terminal has no end of input. In the middle of a line, the first Ctrl-D only hands that line over.
    const ending = onTerminal
      ? command.write(atLineStart ? CTRL_D : Buffer.concat([CTRL_D, CTRL_D]))
      : command.endInput();
    ending.catch(() => undefined);
  };
  // Input that cannot be read, such as a closed descriptor, is empty input.
  from.on('data', pass).once('end', end).on('error', end).resume();
  if (from.readableEnded) end();
  return () => {
    stopped = true;
    from.off('data', pass).off('end', end).pause();
  };
}
