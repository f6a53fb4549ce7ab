import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { PROJECTS, servePackages } from '../support/v86-projects';
import { interleaved, record, ROUNDS, timed } from './measure';

test.each([
  ['local', 'Python'],
  ['local', 'Node'],
  ['v86', 'Node'],
])('what inspection adds to an install on %s: %s', async (provider, language) => {
  const [{ host, url }, { files, command, passed }] = [await servePackages(), PROJECTS[language]];
  const sandpiper = Sandpiper.forTest().warmed();
  await sandpiper.ok(['ls']);
  const sample = (verb) => () => {
    const args = [verb, '--provider', provider, '--allow', host, '--', 'sh', '-c', command(url)];
    const cwd = temporaryFolder({ ...files, '.gitignore': 'package-lock.json\n' });
    return timed(async () => expect(await sandpiper.ok(args, { cwd })).toMatch(passed));
  };
  const samples = await interleaved(ROUNDS, { inspect: sample('inspect'), run: sample('run') });
  record({
    work: `Installing and testing a small ${language} project under \`inspect\`, \`${provider}\``,
    samples: samples.inspect,
    peer: { name: '`run`', samples: samples.run },
    atMost: 1.2,
  });
});

test.each([
  ['changed files', 'seq 100000 | xargs touch'],
  ['programs', 'seq 100000 | xargs -n 1 true'],
])('an inspection of 100,000 %s', async (what, script) => {
  const sandpiper = Sandpiper.forTest();
  await sandpiper.ok(['ls']);
  const args = ['inspect', '--provider', 'local', '--', 'sh', '-c', script];
  const samples = await interleaved(1, {
    inspect: () => timed(() => sandpiper.ok(args, { cwd: temporaryFolder() })),
    alone: () => timed(() => execFileSync('sh', ['-c', script], { cwd: temporaryFolder() })),
  });
  record({
    work: `100,000 ${what} under \`inspect\`, until the report`,
    samples: samples.inspect,
    peer: { name: 'the command alone, outside', samples: samples.alone },
  });
});
