import type { Readable, Writable } from 'node:stream';

/** A reader that is merely slow has taken something by then. */
const STALL_MS = 500;
/** More than the socket behind a gateway holds. */
const STEP_BYTES = 256 * 1024;
const MAX_BYTES = 16 * STEP_BYTES;

/**
 * Pipes a terminal's output. Podman passes on no input while its output is held back, so Ctrl-C could not end a
 * flood that nobody reads. Call the result after each input: it lets a little more through if all has stalled.
 */
export function pipeTerminalOutput(source: Readable, target: Writable): () => void {
  let limit = 0;
  let timer: NodeJS.Timeout | undefined;
  const flowUpTo = (bytes: number) => {
    clearTimeout(timer);
    timer = undefined;
    limit = bytes;
    source.resume();
  };
  source.on('end', () => target.end());
  source.on('data', (bytes: Buffer) => {
    if (!target.write(bytes) && target.writableLength > limit) source.pause();
  });
  target.on('drain', () => flowUpTo(0));

  const loosen = () => {
    timer = undefined;
    if (source.isPaused() && target.writableLength < MAX_BYTES) flowUpTo(target.writableLength + STEP_BYTES);
  };
  return () => void (timer ??= setTimeout(loosen, STALL_MS).unref());
}
