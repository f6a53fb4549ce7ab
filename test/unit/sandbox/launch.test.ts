import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { planLaunch } from '../../../extension/sandbox/launch';
import { LaunchOutput } from '../../../extension/sandbox/launch-output';
import { temporaryFolder } from '../../support/folders';

const AWKWARD = ['', 'a b', '$(exit)', '\'"', '*', '-n', 'two\nlines', '漢😀'];

describe.each(['/bin/dash', '/bin/bash', '/usr/bin/busybox'])('launching with %s', (program) => {
  async function launch(request, { root = temporaryFolder(), env = {}, wrapper = [] as string[] } = {}) {
    const tools = temporaryFolder();
    const names = program.endsWith('busybox') ? ['sh', 'env', 'grep', 'setsid', 'mktemp', 'rmdir'] : ['sh'];
    for (const name of names) symlinkSync(program, path.join(tools, name));
    const plan = planLaunch(request, { root });
    const [command, ...args] = [
      ...wrapper,
      ...plan.argv.map((word) => (word === '/bin/sh' ? `${tools}/sh` : word)),
    ];
    const child = spawn(command, args, { env: { PATH: `${tools}:/usr/bin:/bin`, ...env, ...plan.env } });
    const output = new LaunchOutput(plan);
    const [pid, stdout, stderr, [code]] = await Promise.all([
      output.started(),
      text(child.stdout.pipe(output.stdout)),
      text(child.stderr.pipe(output.stderr)),
      once(child, 'exit'),
    ]);
    return { pid, stdout, stderr, code };
  }

  test('passes arguments, the folder and variables as data', async () => {
    const root = temporaryFolder({ '-a $b\n/file': '' });
    const env = Object.fromEntries(AWKWARD.map((value, index) => [`odd.name-${index}`, value]));
    const script = 'console.log(JSON.stringify([process.argv.slice(1), process.cwd(), process.env]))';
    const argv = [process.execPath, '-e', script, '--', ...AWKWARD];
    const { stdout } = await launch({ argv, cwd: '-a $b\n', env }, { root });
    expect(JSON.parse(stdout)).toMatchObject([AWKWARD, `${root}/-a $b\n`, env]);
  });

  test('runs a program whose name looks like an assignment', async () => {
    const root = temporaryFolder();
    symlinkSync('/bin/echo', `${root}/a=b`);
    expect((await launch({ argv: ['./a=b', 'ran'] }, { root })).stdout).toBe('ran\n');
  });

  test('drops credentials and our own variables unless they are passed', async () => {
    const dropped = ['GITHUB_TOKEN', 'AWS_SECRET_ACCESS_KEY', 'E2B_API_KEY', 'db_password', 'SANDPIPER_HOME'];
    const kept = ['GIT_AUTHOR_NAME', 'KEYBOARD', 'TOKENIZERS_PARALLELISM'];
    const env = Object.fromEntries([...dropped, ...kept, 'MY_TOKEN'].map((name) => [name, 'own']));
    const { stdout } = await launch({ argv: ['env'], env: { MY_TOKEN: 'passed' } }, { env });
    const ours = stdout.split('\n').filter((line) => /=(own|passed)$|sandpiper_/i.test(line));
    expect(ours.sort()).toEqual([...kept.map((name) => `${name}=own`), 'MY_TOKEN=passed'].sort());
  });

  test.each([
    ['a plain child', []],
    ['the leader of a session', ['setsid']],
    [
      'the leader of a group',
      ['/usr/bin/python3', '-c', 'import os,sys; os.setpgrp(); os.execv(sys.argv[1], sys.argv[1:])'],
    ],
  ])('reports a pid that leads a session, and the exit code, from %s', async (_name, wrapper) => {
    const argv = ['sh', '-c', 'cut -d" " -f1,5,6 /proc/$$/stat; exit 143'];
    const { pid, stdout, code } = await launch({ argv }, { wrapper });
    expect({ stdout, code }).toEqual({ stdout: `${pid} ${pid} ${pid}\n`, code: 143 });
  });

  test('exits 127 or 126 for a program that is missing or cannot be run', async () => {
    const root = temporaryFolder({ plain: '' });
    expect(await launch({ argv: ['-absent'] })).toMatchObject({
      code: 127,
      stderr: expect.stringMatching('-absent'),
    });
    expect(await launch({ argv: ['./plain'] }, { root })).toMatchObject({ code: 126 });
  });

  test('refuses a folder that is missing or leads outside', async () => {
    const root = temporaryFolder();
    symlinkSync(temporaryFolder(), `${root}/out`);
    await expect(launch({ argv: ['true'], cwd: 'absent' }, { root })).rejects.toThrow(/does not exist/);
    await expect(launch({ argv: ['true'], cwd: 'out' }, { root })).rejects.toThrow(/outside the workspace/);
  });
});

test('keeps the values of variables out of the command line', () => {
  const { argv } = planLaunch({ argv: ['true'], env: { TOKEN: 'hush' } }, { root: '/w' });
  expect(argv.join()).not.toContain('hush');
});

test.each([
  { argv: [] },
  { argv: ['a\0'] },
  { argv: ['a'], env: { 'A=B': '' } },
  { argv: ['a'], env: { A: '\0' } },
  { argv: ['a'], cwd: '../up' },
  { argv: ['a'], cwd: '/etc' },
])('refuses %j before anything starts', (request) => {
  expect(() => planLaunch(request, { root: '/w' })).toThrow(expect.objectContaining({ code: 'usage' }));
});

describe("a launch's output", () => {
  const plan = planLaunch({ argv: ['true'] }, { root: '/w' });

  test('begins after the marker, wherever it is split', async () => {
    const own = `┌─😀${plan.marker}:7;`;
    const bytes = Buffer.from(`${'noise '.repeat(80)}${plan.marker} traced\n${plan.marker}:1234;${own}`);
    const splits = [...bytes.keys()].map((at) => [bytes.subarray(0, at), bytes.subarray(at)]);
    for (const chunks of [...splits, [...bytes].map((byte) => Buffer.of(byte))]) {
      const output = new LaunchOutput(plan);
      for (const chunk of chunks) output.stdout.write(chunk);
      expect([await output.started(), await text(output.stdout.end())]).toEqual([1234, own]);
    }
  });

  test("gives an error with the shell's last words, as text, when it ends first", async () => {
    const output = new LaunchOutput(plan);
    output.stdout.end();
    output.stderr.end('\x1b[31mno shell\n');
    await expect(output.started()).rejects.toThrow('saying "\\u001b[31mno shell"');
  });
});
