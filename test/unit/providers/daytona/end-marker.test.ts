import { expect, test } from 'vitest';
import { EndMarker } from '../../../../extension/providers/daytona/end-marker';

test.each([1, 2, 3, 100])(
  'the marker is found in chunks of %i bytes, and nothing before it is lost',
  (size) => {
    const shown = 'text \x1b[0m \x1b_nam \x1b';
    const bytes = Buffer.from(`${shown}\x1b_name:143\x1b_name:143 later`);
    const marker = new EndMarker('name');
    let text = '';
    for (let start = 0; start < bytes.length; start += size)
      text += marker.filter(bytes.subarray(start, start + size));
    expect([text + marker.flush(), marker.code]).toEqual([shown, 143]);
  },
);

test('what only began like the marker is shown at the end', () => {
  const marker = new EndMarker('name');
  expect(String(marker.filter(Buffer.from('a\x1b_na')))).toBe('a');
  expect([String(marker.flush()), marker.code]).toEqual(['\x1b_na', undefined]);
});
