// When a terminal's process exits, Daytona closes its sockets without sending the output that is left. So a task
// runs under a shell that stays behind, and prints the exit code after all of that output.

/** For how long the shell repeats it, if nobody deletes the session. */
const LINGER_SECONDS = 30;

// Signals to the group are for the program. The shell's own words, such as "Killed", are not shown.
const LINGER = `
marker=$1 left=${LINGER_SECONDS}; shift
trap : INT QUIT TERM USR1 USR2; trap left=0 HUP
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
code=$?
while printf '\\033_%s:%03d' "$marker" $code; [ $((left -= 1)) -gt 0 ]; do sleep 1; done
exit $code`;

const CODE_DIGITS = 3;

export function withEndMarker(argv: readonly string[], name: string): string[] {
  return ['/bin/sh', '-c', LINGER, 'sh', name, ...argv];
}

/** Takes the marker, and all that follows it, out of a terminal's output, wherever the chunks are split. */
export class EndMarker {
  /** The exit code, once the marker has come. */
  code: number | undefined;
  private readonly marker: Buffer;
  private held = Buffer.alloc(0);

  constructor(name: string) {
    this.marker = Buffer.from(`\x1b_${name}:`);
  }

  /** What can be shown by now. Only an unfinished escape sequence is ever held back. */
  filter(chunk: Buffer): Buffer {
    if (this.code !== undefined) return Buffer.alloc(0);
    const bytes = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    const found = bytes.indexOf(this.marker);
    const start = found < 0 ? this.startOfPart(bytes) : found;
    this.held = Buffer.from(bytes.subarray(start));
    if (this.held.length >= this.marker.length + CODE_DIGITS) {
      this.code = Number(String(this.held.subarray(this.marker.length).subarray(0, CODE_DIGITS))) || 0;
      this.held = Buffer.alloc(0);
    }
    return bytes.subarray(0, start);
  }

  /** What was held back, once no more can come. */
  flush(): Buffer {
    const { held } = this;
    this.held = Buffer.alloc(0);
    return held;
  }

  private startOfPart(bytes: Buffer): number {
    const escape = bytes.lastIndexOf(0x1b);
    const tail = bytes.subarray(escape);
    return escape >= 0 && tail.equals(this.marker.subarray(0, tail.length)) ? escape : bytes.length;
  }
}
