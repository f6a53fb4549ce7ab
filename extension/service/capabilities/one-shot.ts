import pLimit from 'p-limit';
import { temporaryName } from '../../files/names';
import { type Exchange, MAX_EXCHANGE_MS, MAX_TEXT_BYTES } from '../../files/shell/base64-carrier';
import type { Control } from './control';

/** With the script around it, a command line stays under 64 KB. */
export const ARGUMENT_CHARACTERS = 60_000;

const LIMITS = { maxBytes: MAX_TEXT_BYTES, maxMs: MAX_EXCHANGE_MS };

/** One command for each exchange of the base64 transport, where none can be kept open. */
export function oneShotExchange(control: Control, root: string, duplex: boolean): Exchange {
  const inTurn = pLimit(1);
  const sh = (script: string, ...args: string[]) => ['sh', '-c', script, 'sh', root, ...args];

  async function staged(line: string, input: string) {
    if (input.length <= ARGUMENT_CHARACTERS)
      return control.run(sh(`printf %s "$2" | { ${line}; }`, input), LIMITS);
    const file = `/tmp/${temporaryName()}`;
    try {
      for (let start = 0; start < input.length; start += ARGUMENT_CHARACTERS) {
        const piece = input.slice(start, start + ARGUMENT_CHARACTERS);
        await control.script('take input', 'umask 077; printf %s "$2" >> "$1"', file, piece);
      }
      return await control.run(sh(`exec < "$2"; rm "$2"; ${line}`, file), LIMITS);
    } catch (error) {
      await control.run(['rm', '-f', file]).catch(() => undefined);
      throw error;
    }
  }

  return (line, input) =>
    inTurn(
      async () => (await (duplex ? control.run(sh(line), { ...LIMITS, input }) : staged(line, input))).stdout,
    );
}
