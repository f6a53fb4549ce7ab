import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { THOROUGH } from '../support/thorough';
import { PROJECTS, servePackages } from '../support/v86-projects';

// The editor's tests run npm in a machine too.
test.each(Object.entries(PROJECTS).filter(([language]) => THOROUGH || language === 'C'))(
  'a %s project passes its tests in the default sandbox',
  { timeout: 600_000 },
  async (_language, { files, command, passed }) => {
    const { host, url } = await servePackages();
    const run = ['run', '--allow', host, '--', 'sh', '-c', command(url)];
    expect(
      await Sandpiper.forTest()
        .warmed()
        .ok(run, { cwd: temporaryFolder(files) }),
    ).toMatch(passed);
  },
);
