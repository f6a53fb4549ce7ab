// The command line's everyday conveniences, on one shared sandbox.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { spawn } from '@lydell/node-pty';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { runStep } from '../../extension/client/run-step';
import { SharedFolder } from '../../extension/sync/trash/shared-folder';
import { DIST, Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { onTerminal } from '../support/on-terminal';
import { IMAGE, startPodman } from '../support/podman';
import { THOROUGH } from '../support/thorough';

const top = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-daily-')));
const [project, shared, cache] = ['project', 'shared', 'cache'].map((name) => path.join(top, name));
const sandpiper = new Sandpiper({ SANDPIPER_CACHE: cache });
const here = (...args: string[]) => sandpiper.run(args, { cwd: path.join(project, 'src') });
const SHARED = { 'a.txt': 'one', '.gitignore': 'out\n', 'out/big': 'x', '.env': 'KEY=1', 'sub/b': 'b' };
let client, booted;

async function sh(script: string, name = 'box', on = client) {
  let output = '';
  const command = on.exec(
    { name, argv: ['sh', '-c', script] },
    { onOutput: (data) => void (output += Buffer.from(data).toString()) },
  );
  void command.endInput();
  await command.result;
  return output;
}

beforeAll(async () => {
  writeFiles(project, { 'src/app.js': 'mine\n' });
  writeFiles(shared, SHARED);
  const flags = [
    '--provider',
    'local',
    '--name',
    'box',
    '--sync',
    '.',
    '--read-only',
    '../shared',
    '-p',
    '47123',
  ];
  booted = await sandpiper.ok(['boot', ...flags], { cwd: project });
  client = await sandpiper.connect();
});
afterAll(async () => {
  await sandpiper.dispose();
  rmSync(top, { recursive: true });
});

test('inside a synced folder the name is left out, and a reminder names the file and the command', async () => {
  const { code, stderr } = await here('exec', '--', 'sh', '-c', 'echo x > .envrc');
  expect(code).toBe(0);
  expect(stderr).toContain('.envrc is held for review. See "sandpiper diff box"');
  const listing = await here('ls');
  expect(listing.stdout).toMatch(/DISK +FOLDER\nbox .* [\d.]+ kB +\//);
  expect(listing.stderr).toContain('.envrc is held for review');
  expect((await here('diff', '.envrc')).stdout).toContain('+x');
});

describe('Tab completes', () => {
  const env = {
    ...process.env,
    SANDPIPER_HOME: sandpiper.home,
    HOME: top,
    PATH: `${top}/bin:${process.env.PATH}`,
  };
  beforeAll(() => {
    mkdirSync(`${top}/bin`);
    writeFileSync(`${top}/bin/sandpiper`, `#!/bin/sh\nexec '${process.execPath}' '${DIST}/cli.js' "$@"\n`, {
      mode: 0o755,
    });
  });

  test.each([
    ['bash', '--norc'],
    ['zsh', '-f'],
  ])('commands, names, flags and files in %s', async (shell, plain) => {
    const pty = spawn(shell, [plain, '-i'], { cwd: project, env, cols: 200 });
    onTestFinished(() => pty.kill('SIGKILL'));
    let output = '';
    pty.onData((text) => (output += text));
    pty.write(`eval "$(sandpiper completion ${shell})"; echo loaded-$((1+1))\r`);
    await expect.poll(() => output).toContain('loaded-2');
    // Ctrl-A goes to the line's start, so that the line is printed and not run.
    pty.write(`bindkey -e 2> /dev/null\rsandpiper expo\tb\tsr\t\x01printf '<%s>' \r`);
    await expect.poll(() => output).toMatch(/<export><box><src\/?>/);
  });

  test('what waits for review in fish, but no name that a shell would act on', async () => {
    await sh("mkdir .vscode; : > '.vscode/$(reboot)'");
    const script = 'sandpiper completion fish | source; complete -C "sandpiper accept ."';
    const printed = execFileSync('fish', ['--no-config', '-c', script], {
      cwd: project,
      env,
      encoding: 'utf8',
    });
    expect(
      printed
        .trim()
        .split('\n')
        .filter((word) => word !== '.vscode')
        .sort(),
    ).toEqual(['.envrc']);
    await sh('rm -r .vscode .envrc');
  });
});

test('boot -p forwards a port before anything listens, and says when the local one is taken', async () => {
  const [url] = /http:\S+/.exec(booted);
  const serve = "const s = require('net').createServer((c) => c.end('hello', () => s.close())).listen(47123)";
  const serving = sh(`'${process.execPath}' -e "${serve}"`);
  await expect.poll(() => text(connect(Number(new URL(url).port), '127.0.0.1'))).toBe('hello');
  await serving;

  const taken = createServer();
  await once(taken.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void taken.close());
  const { code, stderr } = await here('boot', '--name', 'box', '-p', `${taken.address().port}:80`);
  expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });
});

describe('a copy', () => {
  const out = (source: string, destination: string, agreed?) =>
    client.call.copy({ name: 'box', from: 'sandbox', source, destination, agreed });

  test('goes to any folder of the sandbox and back, with its modes and links, and asks before it replaces', async () => {
    const folder = temporaryFolder({ 'data/a b': 'a', 'data/deep/-c': 'c' });
    writeFileSync(`${folder}/data/run`, '', { mode: 0o755 });
    symlinkSync('deep/-c', `${folder}/data/link`);
    await sandpiper.ok(['cp', `${folder}/data`, ':/tmp'], { cwd: project });
    await sandpiper.ok(['cp', 'box:/tmp/data', 'back'], { cwd: folder });
    expect(readFiles(`${folder}/back`)).toEqual(readFiles(`${folder}/data`));
    expect(statSync(`${folder}/back/run`).mode & 0o100).toBe(0o100);
    expect(readlinkSync(`${folder}/back/link`)).toBe('deep/-c');

    writeFiles(folder, { mine: 'mine' });
    const args = ['cp', 'box:/tmp/data/a b', 'mine'];
    expect(await sandpiper.run(args, { cwd: folder })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`${folder}/mine`),
    });
    expect(readFileSync(`${folder}/mine`, 'utf8')).toBe('mine');
    const asking = onTerminal(sandpiper, args, folder);
    await asking.answer('Copy anyway?', 'y\r');
    expect(await asking.result).toMatchObject({ code: 0 });
    expect(readFileSync(`${folder}/mine`, 'utf8')).toBe('a');
  });

  test('brings no link that leads out, no live .git, and is named by what was typed', async () => {
    const folder = temporaryFolder();
    await sh(
      'mkdir -p /tmp/bad/.git; cd /tmp/bad; echo h > .git/hook; ln -s .. up; ln -s /etc abs; ln -s up/x via; mkfifo pipe; echo x > .bashrc; ln -s bad/.bashrc /tmp/notes',
    );
    const { skipped, failed } = await out('/tmp/bad', folder);
    expect(skipped.map((one) => path.basename(one.path)).sort()).toEqual(['abs', 'pipe', 'up', 'via']);
    expect(failed).toEqual([]);
    await out('/tmp/notes', folder);
    expect(readFiles(folder)).toEqual({ 'bad/sandbox.git/hook': 'h\n', 'bad/.bashrc': 'x\n', notes: 'x\n' });
  });

  test("into a folder of the user's passes through none of its links, and does no more than was agreed", async () => {
    const [folder, elsewhere] = [temporaryFolder({ a: 'mine', b: 'mine' }), temporaryFolder({ f: 'safe' })];
    symlinkSync(elsewhere, `${folder}/door`);
    symlinkSync(`${elsewhere}/f`, `${folder}/f`);
    await sh(
      'mkdir -p /tmp/m/door /tmp/m/.ssh; cd /tmp/m; for f in a door/f f .ssh/keys CLAUDE.md; do echo new > $f; done; ln -s door l',
    );
    const asked = await out('/tmp/m/.', folder);
    expect(asked).toMatchObject({ outcome: 'needs-consent', replaces: [`${folder}/a`] });
    expect(asked.risky.sort()).toEqual([`${folder}/.ssh/keys`, `${folder}/CLAUDE.md`]);

    await sh('echo new > /tmp/m/b');
    expect(await out('/tmp/m/.', folder, [...asked.replaces, ...asked.risky])).toMatchObject({
      outcome: 'needs-consent',
    });
    expect(readdirSync(folder).sort()).toEqual(['a', 'b', 'door', 'f']);
    const { failed } = await out('/tmp/m/.', folder, 'anything');
    expect(failed.map((one) => one.path).sort()).toEqual(['/tmp/m/door', '/tmp/m/f']);
    expect(readdirSync(folder).sort()).toEqual(['.ssh', 'CLAUDE.md', 'a', 'b', 'door', 'f']);
    expect(readFiles(elsewhere)).toEqual({ f: 'safe' });
  });

  test('of a database takes its log along, and leaves no log of the one that it replaces', async () => {
    const folder = temporaryFolder({ 'mine.db': 'old', 'mine.db-journal': 'old' });
    await sh('head -c 4096 /dev/zero > app.db; echo log > app.db-wal');
    expect((await out('app.db', `${folder}/mine.db`)).replaces).toEqual([
      `${folder}/mine.db`,
      `${folder}/mine.db-journal`,
    ]);
    await out('app.db', `${folder}/mine.db`, 'anything');
    expect(readFiles(folder)).toEqual({ 'mine.db': '\0'.repeat(4096), 'mine.db-wal': 'log\n' });
    await sh('rm app.db*');
  });

  test.each([
    ['/tmp/none', '', 'does not exist in box'],
    ['/tmp/loop', '', 'leads in a circle'],
    ['src/app.js', '/none/', 'There is no folder'],
  ])('of %s to "%s" says what is wrong', async (source, below, message) => {
    await sh('ln -sfn loop /tmp/loop');
    await expect(out(source, temporaryFolder() + below)).rejects.toThrow(message);
  });
});

describe('an extra folder', () => {
  async function checkFollows(folder: string, run: (script: string) => Promise<string>) {
    expect(await run('cd ../shared; find . -type f | sort')).toBe('./.gitignore\n./a.txt\n./sub/b\n');
    await run('echo theirs > ../shared/a.txt; rm ../shared/sub/b');
    expect(readFiles(folder)).toEqual(SHARED);
    writeFiles(folder, { 'a.txt': 'two', 'new/c': 'c' });
    await expect.poll(() => run('cd ../shared; cat a.txt new/c sub/b')).toBe('twocb');
  }

  test('lies beside the workspace without its secrets, follows edits, and cannot be written', async () => {
    await checkFollows(shared, sh);
    expect(await sh('touch ../shared/x')).toContain('Read-only file system');
  });

  test.each([
    [{ folder: shared, name: 'lib' }, 'is taken'],
    [{ folder: shared, name: '../up' }, 'cannot be called'],
    [{ folder: `${top}/none` }, 'does not exist'],
    [{ folder: sandpiper.home }, "Sandpiper's own state"],
  ])('is refused as %j', async (extra, message) => {
    await expect(client.call.boot({ provider: 'local', extraFolders: [extra] })).rejects.toThrow(message);
  });

  for (const provider of THOROUGH ? ['v86', 'container'] : []) {
    test(`works on ${provider}, where it outlasts a pause, is in no template, and survives a prune`, async () => {
      const podman = provider === 'container' ? await startPodman() : undefined;
      if (podman) onTestFinished(() => podman.dispose());
      const own = Sandpiper.forTest({ ...podman?.environment, SANDPIPER_CACHE: cache }).warmed();
      const folder = temporaryFolder(SHARED);
      const flags = podman ? ['-o', 'engine=podman', '--image', IMAGE] : [];
      await own.ok([
        'boot',
        '--provider',
        provider,
        '--name',
        'box',
        '--read-only',
        `${folder}=shared`,
        ...flags,
      ]);
      const other = await own.connect();
      await checkFollows(folder, (script) => sh(script, 'box', other));
      expect((await own.json(['ls']))[0].diskBytes).toBeGreaterThan(0);

      await own.ok(['template', 'save', 'box', 'tools']);
      await own.ok(['service', 'stop']);
      await own.ok(['prune']);
      writeFiles(folder, { 'a.txt': 'three' });
      expect(await own.sh('box', 'cat ../shared/a.txt')).toBe('three');
      await own.ok(['cp', 'box:/shared/sub', `${top}/${provider}`]);
      expect(readFiles(`${top}/${provider}`)).toEqual({ b: 'b' });

      await own.ok(['destroy', 'box', '--force']);
      await own.ok(['prune']);
      await own.ok(['boot', '--from', 'tools', '--name', 'next']);
      expect(await own.sh('next', 'find /shared /var/tmp -name a.txt 2> /dev/null; true')).toBe('');
      await own.ok(['destroy', 'next', '--force']);
      await own.ok(['template', 'rm', 'tools']);
      expect((await own.json(['prune'])).kept).toMatchObject({ images: 0, sandboxes: 0, templates: 0 });
    }, 600_000);
  }
});

test('prune frees spare images, expired history and stale builds, and nothing else', async () => {
  const daysAgo = (days: number) => new Date(Date.now() - days * 24 * 3600_000);
  const entry = (step: string, digit: string, days: number) => {
    const name = `${step}-${digit.repeat(16)}`;
    writeFiles(cache, { [`${name}/result`]: 'x' });
    utimesSync(path.join(cache, name), daysAgo(days), daysAgo(days));
    return name;
  };
  const needed = [
    entry('image', '1', 0.5),
    entry('image', '2', 0),
    entry('node', '3', 20),
    entry('notes', 'z', 99),
  ];
  entry('image', '4', 2);
  entry('unused', '5', 31);
  const image = path.join(sandpiper.home, 'providers/v86/images', 'a'.repeat(16));
  writeFiles(image, { kernel: 'x' });
  await sh('echo theirs > src/app.js');
  const batches = [];
  await new SharedFolder(`${top}/old`, `${sandpiper.home}/trash`).inTurn(console.log, async (trash) => {
    for (const days of [31, 29]) {
      const batch = { ...(await trash.begin({ pass: 'p', cause: 'sync' })), time: daysAgo(days).getTime() };
      await trash.add(batch, { path: 'a', size: 1, executable: false, author: 'user' }, [Buffer.from('x')]);
      await trash.commit(batch);
      batches.push(batch.directory);
    }
  });

  const { freed } = await sandpiper.json(['prune']);
  expect(Math.min(freed.images, freed.buildCache)).toBeGreaterThan(0);
  expect([image, ...batches].map((one) => existsSync(one))).toEqual([false, false, true]);
  expect(readdirSync(cache).sort()).toEqual(needed);
  expect((await here('undo', 'src/app.js')).stdout).toContain('Restored src/app.js');
  expect(readFiles(project)['src/app.js']).toBe('mine\n');
});

test('a long sync tells its files and bytes', async () => {
  const folder = temporaryFolder({ large: '' });
  truncateSync(`${folder}/large`, 2e9);
  const seen = new AbortController();
  const onProgress = (text: string) =>
    /^Syncing: 0 of 1 file, [\d.]+ \w+ of 2.0 GB$/.test(text) && seen.abort();
  const request = { provider: 'local', transport: 'base64', sync: { folder } };
  const booting = client.task({ signal: seen.signal, onProgress }, (task) => client.call.boot(request, task));
  await expect(booting).rejects.toMatchObject({ code: 'cancelled' });
});

test('an install tells what it has received, although it prints nothing', async () => {
  const seen = new AbortController();
  const server = createServer((socket) =>
    socket.on('error', () => {}).write(`HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n${'x'.repeat(5000)}`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  await client.call.allowHosts('box', [host]);
  const request = { name: 'box', argv: ['curl', '-so', '/dev/null', '--noproxy', '', `http://${host}`] };
  const onProgress = (text: string) =>
    text === 'Installing (5.0 kB over 1 connection)' && seen.abort(new Error(text));
  await expect(runStep(client, 'Installing', request, { signal: seen.signal, onProgress })).rejects.toThrow(
    '5.0 kB',
  );
});

test('with two sandboxes the name is needed, and destroy --all keeps only the one that has work', async () => {
  await client.call.boot({ provider: 'local', name: 'second', sync: { folder: project, mode: 'review' } });
  expect(await here('sync')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('box and second sync'),
  });
  await sh('echo work > unreviewed', 'second');
  const { code, stdout, stderr } = await here('destroy', '--all', '--yes');
  expect({ code, stdout }).toEqual({ code: 1, stdout: 'Destroyed box\n' });
  expect(stderr).toContain('Not destroyed: second.');
  // It is still a name, and no text to look for.
  expect(await here('search', 'box')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no sandbox named'),
  });

  const asking = onTerminal(sandpiper, ['destroy', '--all', '--save', 'saved'], top);
  await asking.answer('Destroy second?', 'y\r');
  await asking.answer('Save those files', 'y\r');
  expect(await asking.result).toMatchObject({ code: 0 });
  expect(readFiles(`${top}/saved`)).toEqual({ 'second/unreviewed': 'work\n' });
});
