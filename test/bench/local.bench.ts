import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'vitest';
import { cached } from '../../scripts/cache.mjs';
import { runNpm } from '../../scripts/programs.mjs';
import { DIST, Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { interleaved, record, timed } from './measure';

const SANDBOX_RUNTIME = '@anthropic-ai/sandbox-runtime@0.0.78';

test('an isolated run', async () => {
  const installed = await cached('sandbox-runtime', SANDBOX_RUNTIME, (folder) =>
    runNpm(['install', '--prefix', folder, '--ignore-scripts', SANDBOX_RUNTIME]),
  );
  const cwd = temporaryFolder({ file: '' });
  const env = { PATH: process.env.PATH, HOME: temporaryFolder(), SANDPIPER_HOME: Sandpiper.forTest().home };
  const node =
    (...args: string[]) =>
    () =>
      timed(() => execFileSync(process.execPath, args, { cwd, env, stdio: 'ignore' }));
  const run = (isolate: boolean) =>
    node(path.join(DIST, 'cli.js'), 'run', '--provider', 'local', '-o', `isolate=${isolate}`, '--', 'true');
  await run(true)();
  const samples = await interleaved(11, {
    isolated: run(true),
    exposed: run(false),
    srt: node(path.join(installed, 'node_modules/.bin/srt'), 'true'),
  });
  record({
    work: '`sandpiper run -- true`, isolated `local`',
    samples: samples.isolated,
    peer: { name: 'not isolated', samples: samples.exposed },
    atMost: 1.5,
  });
  record({
    work: 'The same',
    samples: samples.isolated,
    peer: { name: "sandbox-runtime's `srt true`", samples: samples.srt },
    atMost: 0.5,
  });
});
