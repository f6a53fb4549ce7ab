import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { planLaunch } from '../../../extension/sandbox/launch';
import { LaunchOutput } from '../../../extension/sandbox/launch-output';
import { findMarker } from '../../../extension/sandbox/marker';

/** The ways in which ConPTY goes on after the right edge. */
const BREAKS = {
  'a line break': () => '\r\n',
  'a move of the cursor': () => '\x1b[?25l\x1b[2;1H',
  'the edge drawn again': (last) => `\r\n\x1b[23;80H${last}`,
};

test.each(Object.entries(BREAKS))(
  'a program starts although %s is anywhere in its marker',
  async (_name, lineBreak) => {
    const launch = planLaunch({ argv: ['sh'] }, { root: '/workspace' });
    const marker = `${launch.marker}:4711;`;
    for (let at = 1; at < marker.length; at++) {
      const drawn = `\x1b[2J\x1b[Hmotd\r\n${marker.slice(0, at)}${lineBreak(marker[at - 1])}${marker.slice(at)}\r\n$ `;
      for (const chunks of [[drawn], [...drawn]]) {
        const output = new LaunchOutput(launch);
        for (const chunk of chunks) output.stdout.write(chunk);
        output.stdout.end();
        output.stderr.end();
        expect(await output.started()).toBe(4711);
        expect(String(await buffer(output.stdout))).toBe('\r\n$ ');
      }
    }
  },
);

test("a narrow terminal's device is read whole", () => {
  const drawn = 'sandpiper-terminal:/dev/pts/12;'.replace(/.{4}/g, '$&\r\n');
  expect(findMarker('sandpiper-terminal', drawn)?.value).toBe('/dev/pts/12');
});
