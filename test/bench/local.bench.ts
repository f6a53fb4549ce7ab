import { test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { interleaved, record, timed } from './measure';

test('what isolation adds to a run', async () => {
  const sandpiper = Sandpiper.forTest();
  const run = (isolate: boolean) => () =>
    timed(() =>
      sandpiper.ok(['run', '--provider', 'local', '-o', `isolate=${isolate}`, '--', 'true'], { cwd }),
    );
  const cwd = temporaryFolder({ file: '' });
  await run(true)();
  const samples = await interleaved(11, { isolated: run(true), exposed: run(false) });
  record({
    work: '`sandpiper run -- true`, isolated `local`',
    samples: samples.isolated,
    peer: { name: 'not isolated', samples: samples.exposed },
    atMost: 1.5,
  });
});
