import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isRange } from '../../../extension/sandbox/files';
import { difference } from '../../../extension/sync/delta/difference';
import { BLOCK_BYTES, Signature } from '../../../extension/sync/delta/signature';
import { bytesOf, noise } from '../../support/files-suite';

async function* chunked(bytes: Buffer, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** Checks that the pieces make the new version, and returns how many new bytes they hold. */
async function sentFor(old: Buffer, now: Buffer, chunk = 2 ** 18) {
  const [before, fresh] = [Signature.blank(old.length), Signature.blank(now.length)];
  await bytesOf(before.signing(chunked(old, chunk)));
  const parts = [];
  let sent = 0;
  for await (const piece of difference(fresh.signing(chunked(now, chunk)), fresh, before)) {
    parts.push(isRange(piece) ? old.subarray(piece.offset, piece.offset + piece.length) : piece);
    if (!isRange(piece)) sent += piece.length;
  }
  expect(Buffer.concat(parts).equals(now)).toBe(true);
  return sent;
}

const SIZE = 20 * BLOCK_BYTES + 77;
const CONTENTS = {
  noise: noise(SIZE),
  zeros: Buffer.alloc(SIZE),
  lines: Buffer.from(Array.from({ length: 20_000 }, (_, line) => `{"id":${line},"ok":true}\n`).join('')),
};

test('any edits, in chunks of any size, cost their own bytes and a few blocks each', async () => {
  const anEdit = fc.record({ at: fc.nat(SIZE), removed: fc.nat(40_000), added: fc.nat(40_000) });
  const chunks = fc.constantFrom(1000, BLOCK_BYTES - 1, BLOCK_BYTES, 65_537, 2 ** 18);
  const fresh = noise(40_000).reverse();
  const holds = async (kind, edits, chunk) => {
    let now = CONTENTS[kind];
    let allowed = BLOCK_BYTES;
    for (const { at, removed, added } of edits) {
      now = Buffer.concat([now.subarray(0, at), fresh.subarray(0, added), now.subarray(at + removed)]);
      allowed += added + 2 * BLOCK_BYTES;
    }
    expect(await sentFor(CONTENTS[kind], now, chunk)).toBeLessThanOrEqual(allowed);
  };
  const kinds = fc.constantFrom(...Object.keys(CONTENTS));
  await fc.assert(fc.asyncProperty(kinds, fc.array(anEdit, { maxLength: 2 }), chunks, holds), {
    seed: 1,
    numRuns: 60,
  });
});

test('the old blocks are found again after a long insertion', async () => {
  const [old, inserted] = [noise(2_000_000), noise(1_000_003).reverse()];
  expect(await sentFor(old, Buffer.concat([inserted, old]))).toBeLessThan(1.3 * inserted.length);
});
