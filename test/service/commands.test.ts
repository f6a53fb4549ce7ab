import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { LOCAL_AND_V86 } from '../support/thorough';

const sandpiper = new Sandpiper().warmed();
afterAll(() => sandpiper.dispose());

describe.each(LOCAL_AND_V86)('commands on %s', (name) => {
  const exec = (argv, flags = [], options?) =>
    sandpiper.run(['exec', name, ...flags, '--', ...argv], options);
  const sleepers = async () =>
    (await sandpiper.sh(name, 'cat /proc/[0-9]*/stat 2>/dev/null; true')).match(/\(sleep\) [^Z]/g) ?? [];

  beforeAll(() => sandpiper.ok(['boot', '--provider', name, '--name', name]));
  afterAll(() => sandpiper.ok(['destroy', name, '--force']));

  test('bytes pass through stdin and stdout untouched, with stderr apart', async () => {
    const input = randomBytes(3_000_000);
    const result = await exec(['sh', '-c', 'cat; echo aside >&2; exit 7'], [], { input });
    expect(result.bytes.equals(input)).toBe(true);
    expect(result).toMatchObject({ code: 7, stderr: 'aside\n' });
  });

  test('arguments are never reinterpreted', async () => {
    const odd = ['$(id)', '*', 'a b', '', '--help', '\'"', 'line\nbreak'];
    expect((await exec(['printf', '[%s]', ...odd])).stdout).toBe(odd.map((word) => `[${word}]`).join(''));
  });

  test("a program's own 143 is passed on as it is, and a missing program is 127", async () => {
    expect(await exec(['sh', '-c', 'exit 143'])).toMatchObject({ code: 143, stderr: '' });
    expect(await exec(['no-such-program'])).toMatchObject({
      code: 127,
      stderr: expect.stringContaining('no-such'),
    });
  });

  test('a time-out ends descendants that ignore TERM or left the session, and the sandbox stays usable', async () => {
    const script = 'echo started; (trap "" TERM; sleep 600) & (setsid sleep 600 &); sleep 600';
    let result;
    // On a busy computer, an emulator may not have started the script in time.
    for (let seconds = 2; !result?.stdout && seconds <= 32; seconds *= 4) {
      result = await exec(['sh', '-c', script], ['--timeout', String(seconds)]);
    }
    expect(result).toMatchObject({
      code: 124,
      stdout: 'started\n',
      stderr: expect.stringContaining('timed out'),
    });
    expect(await sleepers()).toEqual([]);
  });

  test('a time-out ends a child that holds the pipes of a command that has exited', async () => {
    expect((await exec(['sh', '-c', 'setsid sleep 600 &'], ['--timeout', '2'])).code).toBe(124);
    expect(await sleepers()).toEqual([]);
  });

  test.each([
    ['SIGINT', 130],
    ['SIGKILL', null],
  ])('%s to the command line ends the command', async (signal, code) => {
    const running = sandpiper.start(['exec', name, '--', 'sh', '-c', 'echo started; sleep 600']);
    await expect.poll(running.stdout).toBe('started\n');
    running.child.kill(signal);
    expect((await running.result).code).toBe(code);
    await expect.poll(sleepers).toEqual([]);
  });

  /** Prints each signal that it gets, and then does what it is told. */
  async function startTrapping(onInterrupt: string) {
    const script = `trap 'echo INT; ${onInterrupt}' INT; trap 'echo TERM; exit' TERM; echo started; while :; do sleep 1; done`;
    const running = sandpiper.start(['exec', name, '--', 'sh', '-c', script]);
    await expect.poll(running.stdout).toBe('started\n');
    return running;
  }

  test.each([
    ['SIGINT', 'started\nINT\ncleaned\n'],
    ['SIGTERM', 'started\nTERM\n'],
  ])('%s reaches the program as that signal, with time to clean up', async (signal, stdout) => {
    const running = await startTrapping('sleep 3; echo cleaned; exit');
    running.child.kill(signal);
    expect(await running.result).toMatchObject({ code: 130, stdout });
  });

  test('a program that goes on after Ctrl-C is ended in the end', async () => {
    const running = await startTrapping(':');
    running.child.kill('SIGINT');
    expect(await running.result).toMatchObject({ code: 130, stdout: 'started\nINT\nTERM\n' });
    expect(await sleepers()).toEqual([]);
  });

  test('a command whose reader has gone is ended', async () => {
    const running = sandpiper.start(['exec', name, '--', 'yes']);
    running.child.stdout.once('data', () => running.child.stdout.destroy());
    expect((await running.result).code).toBe(141);
  });

  test('a working folder must be a folder in the workspace', async () => {
    await sandpiper.sh(name, 'mkdir sub; ln -s /etc out');
    expect((await exec(['pwd'], ['--cwd', './sub/'])).stdout).toBe('/workspace/sub\n');
    for (const cwd of ['..', '/etc', 'sub/../..']) {
      expect(await exec(['pwd'], ['--cwd', cwd])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('outside'),
      });
    }
    expect(await exec(['pwd'], ['--cwd', 'out'])).toMatchObject({ code: 1, stdout: '' });
  });

  test("only variables that are passed enter, and none of the host's", async () => {
    const env = { HOST_ONLY: 'host-value', SOME_TOKEN: 'host-token' };
    const { stdout } = await exec(['env'], ['--env', 'MY_TOKEN=a=b'], { env });
    expect(stdout).toContain('MY_TOKEN=a=b\n');
    expect(stdout).not.toMatch(/host-value|host-token|SANDPIPER/);
  });

  test('a NUL, or "=" in a name, is refused before anything starts', async () => {
    const client = await sandpiper.connect();
    const touch = ['touch', 'started'];
    for (const request of [{ argv: [...touch, 'a\0b'] }, { env: { 'A=B': 'c' } }, { env: { A: 'b\0c' } }]) {
      const command = client.exec({ name, argv: touch, ...request }, { onOutput() {} });
      await expect(command.result).rejects.toMatchObject({ code: 'usage' });
    }
    expect(await sandpiper.sh(name, 'ls')).not.toContain('started');
  });
});

test('a command that a pause ends says so', async () => {
  await sandpiper.ok(['boot', '--provider', 'v86', '--name', 'busy']);
  const command = sandpiper.start(['exec', 'busy', '--', 'sh', '-c', 'echo started; sleep 600']);
  await expect.poll(command.stdout).toContain('started');
  await sandpiper.ok(['pause', 'busy']);
  expect((await command.result).stderr).toContain('The command was ended by a pause of busy.');
});
