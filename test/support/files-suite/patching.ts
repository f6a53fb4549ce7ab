import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { FileError } from '../../../extension/sandbox/errors';
import { addWords, NO_WORDS } from '../../../extension/sandbox/word-sums';
import { noise, outcomes, type Setup, stampOf, texts, write } from './helpers';

function patch(path, size, from, stamp, pieces, more = {}) {
  return write(path, '', { size, content: [], basis: { path: from, stamp, pieces }, ...more });
}

export function describePatching(setup: Setup) {
  describe('a write from a basis', () => {
    test('joins its ranges with new bytes, or fails where that is not offered', async () => {
      const { files, run } = await setup();
      const [old, fresh] = [noise(700_000), noise(70_000).reverse()];
      await run('mkdir d');
      await files.apply([write('d/old', old)]);
      const stamp = await stampOf(files, 'd/old');
      const pieces = [
        { offset: 300_001, length: 399_999, sums: addWords(NO_WORDS, old.subarray(300_001)) },
        fresh,
        { offset: 0, length: 5 },
      ];
      const wanted = Buffer.concat([old.subarray(300_001), fresh, old.subarray(0, 5)]);
      const answers = await outcomes(
        files,
        patch('new', wanted.length, 'd/old', stamp, pieces, { guard: 'absent', executable: true }),
        patch('d/old', wanted.length, 'd/old', stamp, pieces, { guard: { stamp } }),
      );
      expect(answers).toEqual(files.patches ? ['ok', 'ok'] : ['failed', 'failed']);
      const sum = createHash('md5')
        .update(files.patches ? wanted : old)
        .digest('hex');
      expect(await run('md5sum < d/old')).toContain(sum);
      expect(await run('[ ! -x new ] || cmp new d/old; ls')).toBe(files.patches ? 'd\nnew\n' : 'd\n');
    });

    test('fails alone, and leaves nothing, unless the basis is that very file and holds the ranges', async () => {
      const { files, run } = await setup();
      await run('mkdir d; printf 12345 > d/old; printf 12345 > edited; ln -s d way; ln -s d/old link');
      const [stamp, stale] = [await stampOf(files, 'd/old'), await stampOf(files, 'edited')];
      await run('printf 6 >> edited');
      const all = [{ offset: 0, length: 5 }];
      async function* brokenOff() {
        yield* all;
        throw new FileError('failed', 'source');
      }
      const changes = [
        patch('new', 5, 'edited', stale, all),
        patch('new', 5, 'none', stamp, all),
        patch('new', 5, 'way/old', stamp, all),
        patch('new', 5, 'link', await stampOf(files, 'link'), all),
        patch('new', 5, 'd/old', stamp, [{ offset: 1, length: 5 }]),
        patch('new', 4, 'd/old', stamp, [
          { offset: 0, length: 4, sums: addWords(NO_WORDS, Buffer.from('1235')) },
        ]),
        patch('new', 4, 'd/old', stamp, all),
        patch('new', 6, 'd/old', stamp, all),
        patch('new', 5, 'd/old', stamp, brokenOff()),
      ];
      expect(await outcomes(files, ...changes, write('next', 'x'))).toEqual([
        ...changes.map(() => 'failed'),
        'ok',
      ]);
      expect(await texts(files, ['new', 'next'])).toEqual([{ problem: 'absent' }, 'x']);
    });
  });
}
