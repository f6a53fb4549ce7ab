import fc from 'fast-check';

/** Sizes for `split`. */
export const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 3000 })), {
  minLength: 1,
});

/** Cuts bytes into parts of these sizes, in rotation. */
export function* split(bytes: Uint8Array, sizes: number[]) {
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    yield bytes.subarray(at, (at += sizes[turn % sizes.length]));
}
