import { Transform } from 'node:stream';

/** What may stand before an absolute path: a space or punctuation, a colour, or the scheme of a file URL. */
// eslint-disable-next-line no-control-regex
const PATH_MAY_START = /(?:^|[\s"'`([{<=:,]|\x1b\[[\d;]*[mK]|file:\/\/)$/;
const CONTEXT_BYTES = 32;

/** Rewrites paths below the sandbox's workspace into the synced folder's, where problem matchers look. */
export function localPaths(root: string, folder: string): Transform {
  // As Latin-1, each byte is one character, so whatever is not rewritten passes through unchanged.
  const from = Buffer.from(`${root}/`).toString('latin1');
  const to = Buffer.from(`${folder}/`).toString('latin1');
  let context = '';
  let held = '';

  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = held + chunk.toString('latin1');
      const before = (index: number) =>
        (context + text.slice(Math.max(index - CONTEXT_BYTES, 0), index)).slice(-CONTEXT_BYTES);
      let output = '';
      let copied = 0;
      let end = text.length;
      for (
        let index = text.indexOf('/');
        index >= 0;
        index = text.indexOf('/', Math.max(index + 1, copied))
      ) {
        const candidate = text.slice(index, index + from.length);
        if (!from.startsWith(candidate) || !PATH_MAY_START.test(before(index))) continue;
        if (candidate !== from) {
          end = index;
          break;
        }
        output += text.slice(copied, index) + to;
        copied = index + from.length;
      }
      context = before(end);
      held = text.slice(end);
      done(null, Buffer.from(output + text.slice(copied, end), 'latin1'));
    },
    flush(done) {
      done(null, Buffer.from(held, 'latin1'));
    },
  });
}
