import { randomUUID } from 'node:crypto';
import { FileError, SandpiperError } from '../../sandbox/errors';
import { printable } from '../../sandbox/text';
import { type Carrier, MAX_ANSWER_BYTES } from './carrier';
import { checksum, DEFINE_SUM, invalidAnswer, problemIn, quote } from './syntax';

/** Larger chunks save little more time, and their copies add up in memory. */
const CHUNK_BYTES = 2 * 1024 * 1024;

/** The most text that an exchange may bring. */
export const MAX_TEXT_BYTES = Math.ceil(MAX_ANSWER_BYTES * 1.4);
/** An exchange moves one chunk or flushes a disk. One that takes this long is stuck. */
export const MAX_EXCHANGE_MS = 300_000;

/**
 * Prints the script's output as base64, and then a line with its checksum. No file is used, so that it works on
 * a full disk. A variable is several times slower than `tee`, but needs no /dev/fd.
 */
const ANSWER = [
  'answer() { eval "$script" </dev/null 2>/dev/null 3>&- | base64; }',
  'if [ -p /dev/fd/3 ] && command -v tee >/dev/null; then answer | tee /dev/fd/3 | sum',
  'else text=$(answer); echo "$text"; echo "$text" | sum; fi 3>&1 | cat',
].join('; ');

/**
 * Runs one line of `sh`, with the root as `$1` and `input` as its stdin. Gives what it printed, noise
 * included, up to and with `last`. Both ways, it is all plain text.
 */
export type Exchange = (line: string, input: string, last: string) => Promise<Buffer>;

export function base64Carrier(root: string, exchange: Exchange): Carrier {
  async function send(command: string, bytes: Buffer): Promise<{ ok: boolean; text: Buffer }> {
    const id = randomUUID();
    const [first, last] = [`begin-${id}\n`, `end-${id}\n`];
    // Input that a failed command left unread must not be taken for the next line.
    const status = `if (export LC_ALL=C; ${command}) 2>&1; then printf 0; else cat >/dev/null; printf 1; fi`;
    const output = await exchange(
      `echo begin-${id}; ${status}; echo end-${id}`,
      bytes.toString('base64'),
      last,
    );
    const [start, end] = [output.indexOf(first), output.lastIndexOf(last)];
    if (start < 0 || end < start) throw invalidAnswer('an answer that was cut short');
    return {
      ok: output.toString('latin1', end - 1, end) === '0',
      text: output.subarray(start + first.length, end - 1),
    };
  }

  return {
    root,
    chunkBytes: CHUNK_BYTES,

    async upload(name, bytes) {
      const { ok, text } = await send(`umask 077; base64 -d > "$1"/${quote(name)}`, bytes);
      if (!ok) throw new FileError(problemIn(text.toString()), name);
    },

    async run(script) {
      // The shell drops a final newline, and the checksum would miss it.
      const whole = Buffer.from(`${script}\n:`);
      const { ok, text } = await send(
        [
          DEFINE_SUM,
          'script=$(base64 -d)',
          `case $(printf %s "$script" | sum) in ${checksum(whole)}*) ;; *) echo 'a request failed its checksum'; exit 1;; esac`,
          ANSWER,
        ].join('; '),
        whole,
      );
      if (!ok) {
        throw new SandpiperError(
          'failed',
          `Files cannot be moved through the sandbox's shell (${printable(text.toString('utf8', 0, 300).trim())}). It needs base64 and md5sum.`,
        );
      }
      const lastLine = text.lastIndexOf('\n', -2) + 1;
      const encoded = text.subarray(0, lastLine);
      if (!text.toString('latin1', lastLine).startsWith(checksum(encoded)))
        throw invalidAnswer('an answer that failed its checksum');
      return Buffer.from(encoded.toString('latin1'), 'base64');
    },
  };
}
