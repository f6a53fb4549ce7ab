import { afterAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

const project = (content) => temporaryFolder({ '.sandpiper.json': JSON.stringify(content) });
const LOCAL = ['--provider', 'local'];

test("a folder's set-up runs inside, once, under its stricter mode", async () => {
  const folder = project({ syncMode: 'review', setup: 'echo preparing; echo x >> prepared' });
  const boot = ['boot', ...LOCAL, '--name', 'box', '--sync', folder];
  expect(await sandpiper.run(boot)).toMatchObject({
    stdout: 'Created box\n',
    stderr: expect.stringContaining('preparing\n'),
  });
  await sandpiper.run(boot);
  expect(await sandpiper.sh('box', 'cat prepared')).toBe('x\n');
  expect(Object.keys(readFiles(folder))).toEqual(['.sandpiper.json']);
});

test('its set-up never runs without isolation', async () => {
  const cwd = project({ setup: 'touch ran' });
  const result = await sandpiper.run(['run', ...LOCAL, '-o', 'isolate=false', '--', 'ls'], { cwd });
  expect(result).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('was not run') });
});

test("it cannot choose the provider without the user's word, nor the VM's image", async () => {
  const cwd = project({ provider: 'local', image: '/nowhere' });
  const result = await sandpiper.run(['run', '--', 'uname', '-m'], { cwd });
  expect(result).toMatchObject({
    code: 0,
    stdout: 'i686\n',
    stderr: expect.stringContaining('pass --provider'),
  });
});
