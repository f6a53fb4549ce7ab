import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder, writeFiles } from '../support/folders';
import { LOCAL_AND_V86 } from '../support/thorough';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Tests', '-c', 'user.email=tests@sandpiper.invalid', ...args], {
    cwd,
    stdio: 'pipe',
  })
    .toString()
    .trim();

function repository() {
  const folder = temporaryFolder({ 'src/file': 'one\n' });
  git(folder, 'init', '-q', '-b', 'trunk');
  git(folder, 'add', '.');
  git(folder, 'commit', '-qm', 'first');
  git(folder, 'commit', '-qm', 'second', '--allow-empty');
  return folder;
}

const boot = (name, folder, provider = 'local') =>
  sandpiper.ok(['boot', '--provider', provider, '--name', name, '--sync', folder]);

describe('git', () => {
  test.each(LOCAL_AND_V86)(
    'a commit made in %s arrives as a branch, and no hook runs on the way',
    async (name) => {
      const folder = repository();
      const ran = path.join(temporaryFolder(), 'ran');
      git(folder, 'remote', 'add', 'origin', 'https://user:hunter2@git.test/x');
      git(folder, 'config', 'core.fsmonitor', `touch ${ran}`);
      for (const hook of ['reference-transaction', 'post-update', 'pre-auto-gc', 'post-index-change']) {
        writeFiles(folder, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${ran}\n` });
        chmodSync(path.join(folder, '.git/hooks', hook), 0o755);
      }
      await boot(name, folder, name);
      expect((await sandpiper.run(['fetch-commits', name])).stderr).toContain('no repository');

      await sandpiper.ok(['send-history', name]);
      expect(await sandpiper.sh(name, 'git status -sb; git log --format=%s')).toBe(
        '## trunk\nsecond\nfirst\n',
      );
      expect(await sandpiper.sh(name, 'cat .git/config; ls .git/hooks')).not.toMatch(
        /hunter2|fsmonitor =|reference-transaction/,
      );
      expect(await sandpiper.ok(['fetch-commits', name])).toContain('no new commits');

      await sandpiper.sh(name, 'echo two > src/file; git commit -qam inside');
      expect((await sandpiper.run(['destroy', name, '--yes'])).stderr).toContain('.git');
      expect(await sandpiper.ok(['fetch-commits', name])).toBe(`Fetched 1 commit as sandpiper/${name}\n`);
      expect(existsSync(ran)).toBe(false);
      expect(git(folder, 'log', '--format=%s', `sandpiper/${name}`)).toBe('inside\nsecond\nfirst');
      expect(git(folder, 'log', '--format=%s', '-1')).toBe('second');

      await sandpiper.sh(name, 'git commit -q --amend -m rewritten');
      expect(await sandpiper.ok(['fetch-commits', name])).toContain(`sandpiper/${name}-2`);
      expect(git(folder, 'log', '--format=%s', '-1', `sandpiper/${name}`)).toBe('inside');
      await sandpiper.ok(['destroy', name, '--yes']);
    },
  );

  test('a folder that is no repository is told so', async () => {
    await boot('plain', temporaryFolder());
    for (const command of ['send-history', 'fetch-commits']) {
      expect((await sandpiper.run([command, 'plain'])).stderr).toContain('Run "git init" in it first');
    }
  });

  test('a commit that would write into .git is refused', async () => {
    const folder = repository();
    await boot('sly', folder);
    await sandpiper.ok(['send-history', 'sly']);
    await sandpiper.sh(
      'sly',
      `tree=$(printf '040000 tree %s\t.GIT\n' $(git rev-parse HEAD:src) | git mktree)
       git update-ref HEAD $(git commit-tree -p HEAD -m sly $tree)`,
    );
    expect(await sandpiper.run(['fetch-commits', 'sly'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('hasDotgit'),
    });
    expect(git(folder, 'branch', '--format=%(refname)')).toBe('refs/heads/trunk');
  });

  test('a shallow clone can be sent, and the history above a synced subfolder cannot', async () => {
    const [source, shallow] = [repository(), temporaryFolder()];
    git(shallow, 'clone', '-q', '--depth', '1', `file://${source}`, '.');
    await boot('shallow', shallow);
    await sandpiper.ok(['send-history', 'shallow']);
    expect(await sandpiper.sh('shallow', 'git log --format=%s; git commit -qm more --allow-empty')).toBe(
      'second\n',
    );
    expect(await sandpiper.ok(['fetch-commits', 'shallow'])).toContain('1 commit');

    await boot('part', path.join(source, 'src'));
    expect((await sandpiper.run(['send-history', 'part'])).stderr).toContain('outside the synced folder');
  });
});

test('search finds files and text inside, takes its text as data, and is bounded', async () => {
  const { call } = await sandpiper.connect();
  await call.boot({ name: 'hay', provider: 'local' });
  await sandpiper.sh(
    'hay',
    String.raw`mkdir -p 'a b' node_modules; printf 'x\n  Needle -e $(id)\n' > 'a b/c:d'; echo needle > node_modules/x
    printf 'needle\0' > binary; seq 5000 > numbers`,
  );
  expect(await call.findFiles('hay')).toEqual({ items: ['a b/c:d', 'binary', 'numbers'], truncated: false });
  const found = { items: [{ path: 'a b/c:d', line: 2, text: 'Needle -e $(id)' }], truncated: false };
  expect(await call.findText('hay', { text: 'needle' })).toEqual(found);
  expect(await call.findText('hay', { text: '-e $(id)' })).toEqual(found);
  expect(await call.findText('hay', { text: 'Ne+dle', regex: true })).toEqual(found);
  expect((await call.findText('hay', { text: 'needle', matchCase: true })).items).toEqual([]);
  await expect(call.findText('hay', { text: '(', regex: true })).rejects.toThrow('grep');
  expect(await call.findText('hay', { text: '1' })).toMatchObject({
    items: { length: 1000 },
    truncated: true,
  });

  await call.boot({ name: 'blind', provider: 'local', disabledCapabilities: ['search', 'git'] });
  await expect(call.findFiles('blind')).rejects.toMatchObject({ code: 'unsupported' });
  await expect(call.sendHistory('blind')).rejects.toMatchObject({ code: 'unsupported' });
});
