import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { posixPattern } from '../../../extension/service/features/search/posix-pattern';

const LINES = ['port 8080', 'dddd', 'a_b\tc', 'v1.2', String.raw`back\d`, '(?)'];

test.each(String.raw`\d{4} ^\D+$ \w\s\d ^\S+$ b\tc v[\d.]+$ \\d \(\?\) ^[^\d\s]+$`.split(' '))(
  "GNU's and BusyBox's grep find with %s what JavaScript finds",
  (pattern) => {
    const expected = LINES.filter((line) => new RegExp(pattern).test(line));
    expect(expected).not.toEqual([]);
    for (const [program, ...args] of [['grep'], ['busybox', 'grep']]) {
      const found = spawnSync(program, [...args, '-E', posixPattern(pattern)], { input: LINES.join('\n') });
      expect(found.stdout.toString().trimEnd().split('\n')).toEqual(expected);
    }
  },
);

test('what grep cannot do is refused, and not passed on to match nothing', () => {
  expect(() => posixPattern('a(?=b)')).toThrow(/no groups that start/);
});
