import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { onTerminal } from '../support/on-terminal';

const sandpiper = new Sandpiper();
afterAll(() => sandpiper.dispose());

const shell = (cwd: string, script: string) => execFileSync('sh', ['-c', script], { cwd }).toString();
const LISTING = `find . -type l -printf '%p %l\n' -o -type f -executable -print -o -type d -print | sort
  find . -type f -exec cksum {} + | sort`;

async function reviewed(name: string, folder: string, script: string) {
  await sandpiper.ok([
    'boot',
    '--name',
    name,
    '--provider',
    'local',
    '--sync',
    folder,
    '--sync-mode',
    'review',
  ]);
  return sandpiper.run(['exec', name, '--', 'sh', '-c', script]);
}

test('git applies the diff to the same effect as accepting, in a folder below the top of a repository', async () => {
  const [top, copy] = [temporaryFolder(), temporaryFolder()];
  const folder = path.join(top, 'app');
  mkdirSync(folder);
  shell(top, 'git init -q');
  shell(
    folder,
    String.raw`seq 40 > edited; printf 'a\r\nb\r\n' > crlf; echo x > gone; echo x > mode; ln -s edited link
    printf '\0\1' > binary; echo x > to-folder; mkdir to-file; echo x > to-file/in; echo x > to-link`,
  );
  cpSync(top, copy, { recursive: true, verbatimSymlinks: true });
  const { stderr } = await reviewed(
    'patch',
    folder,
    String.raw`sed -i s/^2/two/ edited; printf 'a\r\nc\r\n' > crlf; rm gone; chmod +x mode; ln -sf crlf link
    printf '\0\2\377' > binary; rm -r to-*; mkdir to-folder; echo y > to-folder/in; echo y > to-file
    ln -s mode to-link; : > empty; printf 'no end' > 'é "odd" name'; mkdir -p new/deep; echo z > new/deep/z`,
  );
  expect(stderr).toContain('See "sandpiper diff patch"');

  const { bytes, code } = await sandpiper.run(['diff', 'patch']);
  expect(code).toBe(0);
  execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: path.join(copy, 'app'), input: bytes });
  expect((await sandpiper.ok(['diff', 'patch', './new/'])).match(/^diff.*/gm)).toEqual([
    'diff --git a/app/new/deep/z b/app/new/deep/z',
  ]);
  expect(await sandpiper.run(['diff', 'patch', 'typo'])).toMatchObject({ code: 1, stdout: '' });

  await sandpiper.ok(['accept', 'patch', '--patch'], { input: 'y\n'.repeat(20) });
  expect(shell(path.join(copy, 'app'), LISTING)).toBe(shell(folder, LISTING));
  expect(readFileSync(path.join(folder, 'to-folder/in'), 'utf8')).toBe('y\n');
  expect(await sandpiper.ok(['diff', 'patch'])).toBe('');

  await sandpiper.sh('patch', 'echo theirs > empty; echo theirs > both');
  shell(folder, 'echo mine > empty; mkdir both; echo mine > both/mine');
  const conflicts = await sandpiper.run(['diff', 'patch']);
  expect(conflicts).toMatchObject({ code: 1, stderr: expect.stringContaining('both is left out') });
  expect(conflicts.stdout).toMatch(/^diff --git a\/app\/empty[^]*\n-mine\n\+theirs\n$/);
  const asked = await sandpiper.run(['accept', 'patch', '-p', 'both'], { input: 'n\n' });
  expect(asked).toMatchObject({ code: 3, stdout: expect.stringContaining('accepting deletes it') });
});

test('a terminal gets colour, a pager, and nothing of the sandbox that acts on it', async () => {
  const folder = temporaryFolder();
  await reviewed('shown', folder, String.raw`printf 'a\033[2Kb\342\200\256c\n' > trick; seq 100 > long`);
  const shown = async (file: string, PAGER: string) => {
    const terminal = onTerminal(sandpiper, ['diff', 'shown', file], folder, {
      PAGER,
      NO_COLOR: '',
      TERM: 'xterm',
    });
    expect(await terminal.result).toMatchObject({ code: 0 });
    return terminal.output();
  };
  const [short, paged, unpaged] = await Promise.all([
    shown('trick', 'false'),
    shown('long', 'sed s/^/paged:/'),
    shown('long', 'no-such-pager'),
  ]);
  expect(short).toContain('\x1b[32m+a\x1b[7m^[\x1b[27m[2Kb\x1b[7m<U+202E>\x1b[27mc');
  expect(paged).toContain('paged:\x1b[32m+100');
  expect(unpaged).toContain('\n\x1b[32m+100');
});

test('accept --patch takes only what it showed', async () => {
  const folder = temporaryFolder();
  writeFileSync(path.join(folder, 'd'), 'a file\n');
  await reviewed('asked', folder, 'echo first | tee a b c; rm d; mkdir d; echo seen > d/seen');
  const terminal = onTerminal(sandpiper, ['accept', 'asked', '-p'], folder);
  await terminal.answer('Accept a?', '');
  await sandpiper.sh('asked', 'echo second > a');
  await terminal.answer('Accept a?', 'y\r');
  await terminal.answer('Accept b?', 'n\r');
  await terminal.answer('Accept c?', 'd\r');
  await terminal.answer('Accept d and 1 change in it?', '');
  await sandpiper.sh('asked', 'echo unseen > d/unseen');
  await terminal.answer('Accept d and', 'y\r');
  await terminal.answer('(1/1) Accept a?', '');
  expect(existsSync(path.join(folder, 'a'))).toBe(false);
  await terminal.answer('+second', 'y\r');
  expect(await terminal.result).toMatchObject({
    code: 3,
    text: expect.stringContaining('are held for review'),
  });
  expect(shell(folder, 'grep -r . | sort')).toBe('a:second\nd/seen:seen\n');
  expect(await sandpiper.sh('asked', 'ls')).toBe('a\nb\nd\n');
});
