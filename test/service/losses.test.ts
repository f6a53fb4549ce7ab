import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { LOCAL_AND_V86 } from '../support/thorough';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

const LOCAL = ['--provider', 'local'];
const REPOSITORY = `git init -q ~/proj; cd ~/proj; echo work > code; git add .
  git -c user.name=Test -c user.email=test@example.invalid commit -qm 'only here'`;
const LEFT_BY_TOOLS = `cd; mkdir -p .cache/pip go/pkg/mod env empty; touch .cache/pip/a .lesshst go/pkg/mod/a env/pyvenv.cfg`;

test.each(LOCAL_AND_V86)(
  '%s: --save keeps everything that a destroy lists, and says how to use it',
  async (id) => {
    const folder = temporaryFolder({ '.gitignore': '*.log\n' });
    await sandpiper.ok(['boot', '--provider', id, '--name', 'box', '--sync', folder]);
    await sandpiper.sh(
      'box',
      `echo log > run.log; echo held > .envrc; ln -s /etc/hosts outside; echo note > ~/'my notes'
     ${LEFT_BY_TOOLS}; ${REPOSITORY}`,
    );
    const refusal = await sandpiper.run(['destroy', 'box', '--yes']);
    expect(refusal.code).toBe(1);
    const listed = refusal.stderr.match(/(?<=^ {2}).*/gm);
    expect(listed.sort()).toEqual(['.envrc', 'outside', 'run.log', '~/my notes', '~/proj']);
    expect(refusal.stderr).toMatch(/^Not checked: .*~\/env and ~\/go/m);

    const saved = path.join(temporaryFolder(), 'saved files');
    await sandpiper.ok(['destroy', 'box', '--yes', '--save', saved]);
    expect(readFiles(saved)).toMatchObject({
      '.envrc': 'held\n',
      outside: '/etc/hosts\n',
      'run.log': 'log\n',
      'sandbox-home/my notes': 'note\n',
      'sandbox-home/proj/code': 'work\n',
    });
    const [clone] = readFileSync(path.join(saved, 'SANDPIPER-README.txt'), 'utf8').match(/git clone .*/);
    const log = execSync(`${clone} -q && git -C NEW-FOLDER log`, { cwd: temporaryFolder() });
    expect(String(log)).toContain('only here');
  },
);

test('a sandbox stays if its files cannot be saved, also with --force', async () => {
  await sandpiper.ok(['boot', ...LOCAL, '--name', 'stays']);
  await sandpiper.sh('stays', 'echo work > ~/notes');
  expect(
    await sandpiper.run(['destroy', 'stays', '--force', '--save', temporaryFolder({ a: '' })]),
  ).toMatchObject({ code: 1 });
  expect(await sandpiper.sh('stays', 'cat ~/notes')).toBe('work\n');
  await sandpiper.ok(['destroy', 'stays', '--force']);
});

test('what tools or a template put in the home folder blocks no destroy, until the user changes it', async () => {
  await sandpiper.ok(['boot', ...LOCAL, '--name', 'first']);
  await sandpiper.sh('first', LEFT_BY_TOOLS);
  await sandpiper.ok(['destroy', 'first', '--yes']);

  await sandpiper.ok(['boot', ...LOCAL, '--name', 'first']);
  await sandpiper.sh('first', `echo old > ~/settings; ${REPOSITORY}`);
  await sandpiper.ok(['template', 'save', 'first', 'tools']);
  for (const name of ['same', 'changed']) await sandpiper.ok(['boot', '--from', 'tools', '--name', name]);
  await sandpiper.ok(['destroy', 'same', '--yes']);
  await sandpiper.sh('changed', 'echo more >> ~/proj/code');
  expect((await sandpiper.run(['destroy', 'changed', '--yes'])).stderr.match(/(?<=^ {2}).*/gm)).toEqual([
    '~/proj',
  ]);
  for (const name of ['first', 'changed']) await sandpiper.ok(['destroy', name, '--force']);
});

test('run names loose files in the home folder and goes on, but keeps its sandbox for commits there', async () => {
  const cwd = temporaryFolder();
  const run = (script) =>
    sandpiper.run(['run', ...LOCAL, '--name', 'once', '--', 'sh', '-c', script], { cwd });
  expect(await run('echo 1 > ~/scratch')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('~/scratch'),
  });
  expect(await run(REPOSITORY)).toMatchObject({ code: 3, stderr: expect.stringContaining('~/proj') });
  const saved = path.join(temporaryFolder(), 'saved');
  await sandpiper.ok(['destroy', 'once', '--yes', '--save', saved]);
  expect(existsSync(path.join(saved, 'sandbox-home/proj/sandbox.git/HEAD'))).toBe(true);
});
