import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { PROJECTS, servePackages } from '../support/v86-projects';
import { interleaved, memoryMB, record, ROUNDS, timed } from './measure';

test.each(Object.entries(PROJECTS))('a small project on v86: %s', async (language, project) => {
  const { host, url } = await servePackages();
  const script = project.command(url);
  const sandpiper = Sandpiper.forTest().warmed();
  const passing = (run) => {
    const cwd = temporaryFolder(project.files);
    return timed(async () => expect(await run(cwd)).toMatch(project.passed));
  };
  const samples = await interleaved(ROUNDS, {
    ours: () => passing((cwd) => sandpiper.ok(['run', '--allow', host, '--', 'sh', '-c', script], { cwd })),
    outside: () =>
      passing(async (cwd) => {
        // As in a new machine: empty caches, none of the user's settings, and no check for updates.
        const quiet = {
          npm_config_update_notifier: 'false',
          PIP_DISABLE_PIP_VERSION_CHECK: '1',
          PIP_CONFIG_FILE: '/dev/null',
        };
        const env = { PATH: process.env.PATH, HOME: temporaryFolder(), ...quiet };
        return (await promisify(execFile)('sh', ['-c', script], { cwd, env })).stdout;
      }),
  });
  record({
    work: `A small ${language} project, from boot to passed tests, \`v86\``,
    samples: samples.ours,
    peer: { name: 'outside', samples: samples.outside },
  });
  record({
    work: "The service's peak memory for that",
    unit: 'MB',
    samples: [memoryMB(sandpiper.servicePid, 'VmHWM')],
  });
});
