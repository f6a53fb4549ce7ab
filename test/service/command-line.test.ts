import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { CAPABILITIES } from '../../extension/sandbox/capabilities';
import { isAlive, Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

const LOCAL = ['--provider', 'local'];
const names = async () => (await sandpiper.json(['ls'])).map(({ name }) => name);

async function bootOn(name, files, ...flags) {
  const folder = temporaryFolder(files);
  await sandpiper.ok(['boot', ...LOCAL, '--name', name, '--sync', folder, ...flags]);
  return folder;
}

describe('run', () => {
  test('boots the VM by default, brings the output back and leaves no sandbox', async () => {
    const cwd = temporaryFolder({ 'notes.txt': 'hello' });
    const stdout = await sandpiper.ok(['run', '--', 'sh', '-c', 'uname -m; ls; echo hi > out.txt'], { cwd });
    expect(stdout).toBe('i686\nnotes.txt\n');
    expect(readFiles(cwd)).toEqual({ 'notes.txt': 'hello', 'out.txt': 'hi\n' });
    expect(await names()).toEqual([]);
  });

  test('names the ignored output that it drops, and --keep brings some back', async () => {
    const cwd = temporaryFolder({ '.gitignore': 'build/\n*.log\n' });
    const script = 'mkdir build; echo 1 > build/app; echo 2 > run.log; sleep 600 >/dev/null 2>&1 & exit 5';
    const result = await sandpiper.run(['run', ...LOCAL, '--keep', 'build/**', '--', 'sh', '-c', script], {
      cwd,
    });
    expect(result).toMatchObject({ code: 5, stderr: expect.stringMatching(/dropped[^]*run\.log/) });
    expect(Object.keys(readFiles(cwd)).sort()).toEqual(['.gitignore', 'build/app']);
    expect(await names()).toEqual([]);
  });

  test.each([
    [0, 3],
    [9, 9],
  ])('keeps a sandbox whose work is held, and turns exit %i into %i', async (own, code) => {
    const cwd = temporaryFolder();
    const args = ['run', ...LOCAL, '--name', 'kept', '--', 'sh', '-c', `echo x > .envrc; exit ${own}`];
    expect(await sandpiper.run(args, { cwd })).toMatchObject({
      code,
      stderr: expect.stringContaining('kept is kept'),
    });
    expect(await sandpiper.sh('kept', 'cat .envrc')).toBe('x\n');
    expect(readFiles(cwd)).toEqual({});
    await sandpiper.ok(['destroy', 'kept', '--force']);
  });

  test('brings work back and cleans up after Ctrl-C', async () => {
    const cwd = temporaryFolder();
    const running = sandpiper.start(
      ['run', ...LOCAL, '--', 'sh', '-c', 'echo 1 > early; echo go; sleep 600'],
      { cwd },
    );
    await expect.poll(running.stdout).toBe('go\n');
    running.child.kill('SIGINT');
    expect((await running.result).code).toBe(130);
    expect(readFiles(cwd)).toEqual({ early: '1\n' });
    expect(await names()).toEqual([]);
  });
});

describe('boot', () => {
  test('two boots of one name give one sandbox, and other options are refused', async () => {
    const args = ['boot', ...LOCAL, '--name', 'twin'];
    const said = await Promise.all([sandpiper.ok(args), sandpiper.ok(args)]);
    expect(said.map((line) => line.split(' ')[0]).sort()).toEqual(['Created', 'Reused']);
    for (const other of [
      ['--provider', 'v86'],
      ['--sync', temporaryFolder()],
      ['-o', 'isolate=false'],
      ['--idle-minutes', '0'],
      ['--allow', 'example.com'],
    ]) {
      const result = await sandpiper.run(['boot', '--name', 'TWIN', ...other]);
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('other options') });
    }
    expect(await names()).toEqual(['twin']);
    await sandpiper.ok(['destroy', 'twin', '--yes']);
  });

  test.each(['auto', 'base64'])(
    'ls --json tells the transport and why, with --transport %s',
    async (asked) => {
      const folder = await bootOn('listed', { a: '1' }, '--transport', asked);
      const [info] = await sandpiper.json(['ls']);
      expect(info).toMatchObject({ name: 'listed', provider: 'local', state: 'running' });
      expect(info.transport).toBe(asked === 'auto' ? 'native' : 'base64');
      expect(info.transportReason).not.toBe('');
      expect(Object.keys(info.capabilities).sort()).toEqual([...CAPABILITIES].sort());
      await sandpiper.sh('listed', 'cat a > b');
      expect(readFiles(folder)).toEqual({ a: '1', b: '1' });
      await sandpiper.ok(['destroy', 'listed', '--yes']);
    },
  );

  test('a sandbox that is not isolated says so', async () => {
    const { stderr } = await sandpiper.run(['boot', ...LOCAL, '--name', 'bare', '-o', 'isolate=false']);
    expect(stderr).toContain('not isolated');
    expect(await sandpiper.ok(['ls'])).toContain('not isolated');
    expect(await sandpiper.ok(['shell', 'bare'], { input: 'true' })).toContain('not isolated');
    await sandpiper.ok(['destroy', 'bare', '--yes']);
  });
});

describe('bad input', () => {
  test.each([
    [['exec', 'nobody', '--', 'true'], 1, 'no sandbox named "nobody"'],
    [['destroy', 'nobody', '--yes'], 1, 'no sandbox named "nobody"'],
    [['boot', '--name', '../up'], 2, "cannot be a sandbox's name"],
    [['boot', '--provider', 'nope'], 2, 'no provider "nope"'],
    [['boot', '-o', 'memoryMB=1'], 2, 'memoryMB'],
    [['boot', '-o', 'image=/no/such/image'], 1, '/no/such/image'],
    [['boot', '--sync', '/no/such/folder'], 1, 'does not exist'],
    [['boot', '--sync', '/'], 1, 'root of a disk'],
    [['boot', '--sync', homedir()], 1, 'home folder'],
    [['boot', '--sync', sandpiper.home], 1, 'own state'],
    [['boot', '--sync-mode', 'sideways'], 2, 'two-way, review, push'],
    [['exec', 'x', '--timeout', 'soon', '--', 'true'], 2, 'must be a number'],
    [['frobnicate'], 2, 'unknown command'],
  ])('%j exits %i and names the cause', async (args, code, cause) => {
    expect(await sandpiper.run(args)).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
    expect(readdirSync(path.join(sandpiper.home, 'sandboxes'))).toEqual([]);
  });

  test.each([
    ['cut short', (text) => text.slice(0, 40), 'damaged'],
    ['from a newer version', (text) => text.replace('"format":1', '"format":99'), 'newer'],
    [
      'from an unknown provider',
      (text) => text.replace('"provider":"local"', '"provider":"future"'),
      'future',
    ],
  ])(
    'a record that is %s is reported and left alone, and works again once mended',
    async (_, spoil, cause) => {
      const own = Sandpiper.forTest();
      await own.ok(['boot', ...LOCAL, '--name', 'hurt']);
      await own.sh('hurt', 'echo precious > work');
      await own.ok(['service', 'stop']);
      const sandboxes = path.join(own.home, 'sandboxes');
      const file = path.join(sandboxes, readdirSync(sandboxes)[0], 'record.json');
      const good = readFileSync(file, 'utf8');
      writeFileSync(file, spoil(good));

      expect(await own.json(['ls'])).toMatchObject([{ name: 'hurt', state: 'damaged' }]);
      for (const args of [
        ['destroy', 'hurt', '--force'],
        ['boot', ...LOCAL, '--name', 'hurt'],
      ]) {
        expect(await own.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
      }
      await own.ok(['boot', ...LOCAL, '--name', 'other']);
      expect(readFileSync(file, 'utf8')).toBe(spoil(good));

      writeFileSync(file, `\ufeff${JSON.stringify(JSON.parse(good), null, 2).replaceAll('\n', '\r\n')}\r\n`);
      expect(await own.sh('hurt', 'cat work')).toBe('precious\n');
    },
  );

  test("a file name from the sandbox cannot act on the user's terminal", async () => {
    await bootOn('sly', {}, '--sync-mode', 'review');
    await sandpiper.sh('sly', String.raw`touch "$(printf 'a\033[2Jb')"`);
    for (const args of [
      ['changes', 'sly'],
      ['sync', 'sly'],
      ['destroy', 'sly', '--yes'],
    ]) {
      const { stdout, stderr } = await sandpiper.run(args);
      expect(stdout + stderr).toContain(String.raw`a\u001b[2Jb`);
      expect(stdout + stderr).not.toContain('\x1b');
    }
    await sandpiper.ok(['destroy', 'sly', '--force']);
  });
});

describe('sync', () => {
  test('--no-watch syncs only when asked, and a conflict keeps both versions until it is resolved', async () => {
    const folder = await bootOn('manual', { a: 'base', b: 'base' }, '--no-watch');
    writeFiles(folder, { a: 'mine', b: 'mine' });
    expect(await sandpiper.sh('manual', 'cat a; printf theirs > a; printf theirs > b; printf new > c')).toBe(
      'base',
    );
    expect(existsSync(path.join(folder, 'c'))).toBe(false);

    const result = await sandpiper.run(['sync', 'manual', '--json']);
    expect(result.code).toBe(3);
    expect(JSON.parse(result.stdout).pending).toMatchObject([{ path: 'a', kind: 'conflict' }, { path: 'b' }]);
    expect(readFiles(folder)).toEqual({ a: 'mine', b: 'mine', c: 'new' });

    await sandpiper.ok(['resolve', 'manual', 'a', '--keep', 'local']);
    await sandpiper.ok(['resolve', 'manual', './b', '--keep', 'sandbox']);
    await sandpiper.ok(['sync', 'manual']);
    expect(readFiles(folder)).toEqual({ a: 'mine', b: 'theirs', c: 'new' });
    expect(await sandpiper.sh('manual', 'cat a b')).toBe('minetheirs');
    await sandpiper.ok(['destroy', 'manual', '--yes']);
  });

  test('in review mode nothing lands until it is accepted, and undo takes it back', async () => {
    const folder = await bootOn('reviewed', { good: 'old', bad: 'old' }, '--sync-mode', 'review');
    await sandpiper.sh('reviewed', 'printf new > good; printf new > bad');
    expect((await sandpiper.json(['changes', 'reviewed'])).map(({ path }) => path)).toEqual(['bad', 'good']);
    expect(readFiles(folder)).toEqual({ good: 'old', bad: 'old' });

    await sandpiper.ok(['reject', 'reviewed', 'bad']);
    await sandpiper.ok(['accept', 'reviewed']);
    expect(readFiles(folder)).toEqual({ good: 'new', bad: 'old' });
    expect(await sandpiper.sh('reviewed', 'cat bad')).toBe('old');
    expect((await sandpiper.run(['accept', 'reviewed', 'good'])).code).toBe(1);

    await sandpiper.ok(['undo', 'reviewed']);
    expect(readFiles(folder)).toEqual({ good: 'old', bad: 'old' });
    await sandpiper.ok(['destroy', 'reviewed', '--yes']);
  });

  test('emptying the sandbox halts sync until the user restores it or accepts', async () => {
    const files = Object.fromEntries(Array.from({ length: 21 }, (_, n) => [`f${n}`, `${n}`]));
    const folder = await bootOn('wiped', files);
    await sandpiper.sh('wiped', 'rm f*');
    expect(await sandpiper.run(['sync', 'wiped'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('--restore'),
    });
    expect(readFiles(folder)).toEqual(files);

    await sandpiper.ok(['sync', 'wiped', '--restore']);
    expect(await sandpiper.sh('wiped', 'ls | wc -l; rm f*')).toBe('21\n');
    await sandpiper.ok(['sync', 'wiped', '--accept-deletions']);
    expect(readFiles(folder)).toEqual({});
    await sandpiper.ok(['undo', 'wiped']);
    expect(readFiles(folder)).toEqual(files);
    await sandpiper.ok(['destroy', 'wiped', '--yes']);
  });

  test('a damaged state of sync can be moved away while the service runs', async () => {
    const own = Sandpiper.forTest();
    const folder = temporaryFolder({ a: 'old' });
    await own.ok(['boot', ...LOCAL, '--name', 'hurt', '--sync', folder]);
    await own.ok(['service', 'stop']);
    const sandboxes = path.join(own.home, 'sandboxes');
    const file = path.join(sandboxes, readdirSync(sandboxes)[0], 'sync/agreed.json');
    writeFileSync(file, '{');
    expect((await own.run(['exec', 'hurt', '--', 'true'])).stderr).toContain(`${file} is damaged`);
    rmSync(file);
    writeFiles(folder, { b: 'new' });
    expect(await own.sh('hurt', 'cat a b')).toBe('oldnew');
    expect(await own.ok(['ls'])).toContain('in sync');
  });

  test('ls does not say "in sync" of sides that differ, or with files skipped', async () => {
    await bootOn('pushed', { '.env': 'secret' }, '--sync-mode', 'push');
    await sandpiper.sh('pushed', 'touch kept');
    expect(await sandpiper.ok(['ls'])).toMatch(/^pushed .* 1 change only in the sandbox, 1 file skipped /m);
    await sandpiper.ok(['destroy', 'pushed', '--force']);
  });

  test('exec sees an edit made just before it, every time', async () => {
    const folder = await bootOn('fresh', {});
    for (let round = 0; round < 10; round++) {
      writeFiles(folder, { value: `${round}` });
      expect(await sandpiper.sh('fresh', 'cat value; cp value copy')).toBe(`${round}`);
      expect(readFiles(folder).copy).toBe(`${round}`);
    }
    await sandpiper.ok(['destroy', 'fresh', '--yes']);
  });

  test('export copies ignored files too, and only into a new folder', async () => {
    const folder = await bootOn('packed', { '.gitignore': 'out\n' });
    await sandpiper.sh('packed', 'mkdir out; printf 1 > out/a');
    const target = path.join(temporaryFolder(), 'saved');
    await sandpiper.ok(['export', 'packed', target, 'out']);
    expect(readFiles(target)).toEqual({ 'out/a': '1' });
    expect((await sandpiper.run(['export', 'packed', folder])).code).toBe(1);
    await sandpiper.ok(['destroy', 'packed', '--yes']);
  });
});

describe('destroy', () => {
  test.each([
    ['a held change', 'echo x > .envrc', '.envrc'],
    ['a skipped file', 'ln -s /etc/passwd outside', 'outside'],
    ['a clone', 'git init -q inner', 'inner/.git'],
    ['a running program', 'setsid sleep 600 >/dev/null 2>&1 &', 'sleep'],
  ])('--yes refuses to lose %s, and --force discards it', async (_, script, named) => {
    const folder = await bootOn('risky', { mine: '1' });
    await sandpiper.sh('risky', script);
    const refusal = await sandpiper.run(['destroy', 'risky', '--yes']);
    expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining(named) });
    expect(await sandpiper.sh('risky', 'cat mine')).toBe('1');
    await sandpiper.ok(['destroy', 'risky', '--force']);
    expect(readFiles(folder).mine).toBe('1');
  });

  test('the files of a stopped sandbox with no synced folder are a loss', async () => {
    await sandpiper.ok(['boot', ...LOCAL, '--name', 'alone']);
    await sandpiper.sh('alone', 'mkdir deep; echo x > deep/only-here');
    await sandpiper.ok(['service', 'stop']);
    expect((await sandpiper.run(['destroy', 'alone', '--yes'])).stderr).toContain('deep/only-here');
    await sandpiper.ok(['destroy', 'alone', '--force']);
  });

  test('it syncs first, names ignored output, asks unless told not to, and succeeds twice', async () => {
    const folder = await bootOn('done', {}, '--no-watch');
    await sandpiper.sh('done', 'printf 1 > late; mkdir node_modules; touch node_modules/x');
    expect(await sandpiper.run(['destroy', 'done'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--yes'),
    });
    expect(await sandpiper.run(['destroy', 'done', '--yes'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('node_modules'),
    });
    expect(readFiles(folder)).toEqual({ late: '1' });
    expect(await sandpiper.ok(['destroy', 'done', '--yes'])).toContain('gone already');
  });

  test('a local folder that has gone is no reason to discard the last copy', async () => {
    const folder = await bootOn('orphan', { only: '1' }, '--no-watch');
    rmSync(folder, { recursive: true });
    expect((await sandpiper.run(['destroy', 'orphan', '--yes'])).code).toBe(1);
    expect(await sandpiper.sh('orphan', 'cat only')).toBe('1');
    await sandpiper.ok(['destroy', 'orphan', '--force']);
  });
});

describe('the service', () => {
  test('of many that start at once one wins, behind a private socket, and it exits when left alone', async () => {
    const own = Sandpiper.forTest();
    expect(await own.json(['service', 'status'])).toMatchObject({ running: false, pid: null });
    const clients = await Promise.all(Array.from({ length: 4 }, () => own.connect()));
    const pids = await Promise.all(clients.map(async ({ call }) => (await call.status()).pid));
    const { pid } = await own.json(['service', 'status']);
    expect(new Set(pids)).toEqual(new Set([pid]));
    expect(statSync(path.join(own.home, 'run')).mode & 0o777).toBe(0o700);

    for (const client of clients) client.close();
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('works from a state folder whose path is too long for a socket', async () => {
    const home = path.join(temporaryFolder(), 'a long name '.repeat(12));
    mkdirSync(home);
    const own = Sandpiper.forTest({ SANDPIPER_HOME: home });
    await own.ok(['run', ...LOCAL, '--', 'true'], { cwd: temporaryFolder() });
    expect(await own.json(['service', 'status'])).toMatchObject({ running: true, home });
  });

  test('a capability that is missing is explained', async () => {
    await sandpiper.ok(['boot', ...LOCAL, '--name', 'awake']);
    expect(await sandpiper.run(['pause', 'awake'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/cannot be paused: \w/),
    });
    await sandpiper.ok(['destroy', 'awake', '--yes']);
  });
});
