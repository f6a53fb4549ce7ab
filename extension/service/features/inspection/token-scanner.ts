// Finds tokens in what a sandbox sends: as they are, in hexadecimal, and in base64 once or twice.

/** Longer than any spelling, even with a line break in it. */
const OVERLAP = 256;
/** What encoders and host names put between the characters: line breaks, also escaped ones, and dots. */
const BREAKS = /[\r\n.]|\\[rn]|%0[ad]/gi;

export class TokenScanner<Owner> {
  private readonly owners = new Map<string, Owner>();
  private readonly pattern: RegExp;

  constructor(tokens: [token: string, owner: Owner][]) {
    for (const [token, owner] of tokens)
      for (const spelling of spellingsOf(token)) this.owners.set(spelling, owner);
    this.pattern = new RegExp([...this.owners.keys()].join('|'), 'g');
  }

  /** For one stream of bytes, which may be cut anywhere. */
  stream(onFound: (owner: Owner) => void): (bytes: Uint8Array) => void {
    let tail = '';
    return (bytes) => {
      const text = tail + Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
      tail = text.slice(-OVERLAP);
      for (const [found] of text.replace(BREAKS, '').matchAll(this.pattern))
        onFound(this.owners.get(found) as Owner);
    };
  }
}

/** Groups of letters and digits never encode to `+` or `/`, so base64url spells them the same. */
function spellingsOf(token: string): string[] {
  const hex = Buffer.from(token).toString('hex');
  const once = inBase64(token);
  return [token, hex, hex.toUpperCase(), ...once, ...once.flatMap(inBase64)];
}

/** For each place in a group of three bytes that it may start at, the characters that depend on it alone. */
function inBase64(text: string): string[] {
  return [0, 1, 2].map((skipped) => {
    const groups = text.slice(skipped);
    return btoa(groups.slice(0, groups.length - (groups.length % 3)));
  });
}
