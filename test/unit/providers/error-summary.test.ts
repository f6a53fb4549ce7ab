import { expect, test } from 'vitest';
import { errorSummary } from '../../../extension/host/gateway/gateway';

test('a long complaint is cut between lines, or else between words', () => {
  expect(errorSummary('short\nand whole\n')).toBe('short and whole');
  expect(errorSummary(`${'retrying the pull '.repeat(50)}\nError: no such image`)).toBe(
    '… Error: no such image',
  );
  expect(errorSummary('unreachable '.repeat(100))).toMatch(/^…( unreachable)+$/);
});
