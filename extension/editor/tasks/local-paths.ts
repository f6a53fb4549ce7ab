/** What may stand before an absolute path: a space or punctuation, a colour, or the scheme of a file URL. */
// eslint-disable-next-line no-control-regex
const PATH_MAY_START = /(?:^|[\s"'`([{<=:,]|\x1b\[[\d;]*[mK]|file:\/\/)$/;
const CONTEXT_BYTES = 32;

/**
 * Rewrites paths below the sandbox's workspace into the synced folder's, where problem matchers look.
 * It works on Latin-1, where each byte is one character, so that all else passes through unchanged.
 */
export class LocalPaths {
  private readonly from: string;
  private readonly to: string;
  /** The end of what has been passed on. */
  private context = '';
  /** What may turn out to be the start of a path. */
  private held = '';

  constructor(root: string, folder: string) {
    this.from = Buffer.from(`${root}/`).toString('latin1');
    this.to = Buffer.from(`${folder}/`).toString('latin1');
  }

  rewrite(chunk: Uint8Array): Uint8Array {
    const text = this.context + this.held + Buffer.from(chunk).toString('latin1');
    const before = (index: number) => text.slice(Math.max(index - CONTEXT_BYTES, 0), index);
    let output = '';
    let copied = this.context.length;
    let end = text.length;
    for (let at = text.indexOf('/', copied); at >= 0; at = text.indexOf('/', Math.max(at + 1, copied))) {
      const candidate = text.slice(at, at + this.from.length);
      if (!this.from.startsWith(candidate) || !PATH_MAY_START.test(before(at))) continue;
      if (candidate !== this.from) {
        end = at;
        break;
      }
      output += text.slice(copied, at) + this.to;
      copied = at + this.from.length;
    }
    this.context = before(end);
    this.held = text.slice(end);
    return Buffer.from(output + text.slice(copied, end), 'latin1');
  }

  /** What was held back when the output ended. */
  flush(): Uint8Array {
    return Buffer.from(this.held, 'latin1');
  }
}
