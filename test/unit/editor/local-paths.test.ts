import { expect, it } from 'vitest';
import { LocalPaths } from '../../../extension/editor/tasks/local-paths';

function rewritten(chunks) {
  const paths = new LocalPaths('/workspace', '/home/zoë/app');
  return Buffer.concat([...chunks.map((chunk) => paths.rewrite(chunk)), paths.flush()]);
}

it("points the workspace's paths at the local folder, wherever the output is split", () => {
  const output = (root) =>
    Buffer.from(
      `${root}/a.c:1 "${root}/漢.py" \x1b[1m${root}/b\x1b[m file://${root}/c ${root}/workspace/d\r\n` +
        `${root}/e /srv/workspace/f ./workspace/g /workspace2/h /works`,
    );
  const bytes = output('/workspace');
  const splits = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)]);
  for (const chunks of [...splits, Array.from(bytes, (byte) => Uint8Array.of(byte))]) {
    expect(rewritten(chunks).toString()).toBe(output('/home/zoë/app').toString());
  }
});

it('passes every other byte through', () => {
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  expect(rewritten([bytes])).toEqual(bytes);
});
