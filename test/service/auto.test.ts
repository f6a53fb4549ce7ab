import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { startAgent } from '../support/mcp';
import { onTerminal } from '../support/on-terminal';
import { IMAGE, startPodman } from '../support/podman';
import { withBubblewrapForbidden } from '../support/restricted';

const QUESTION = 'Use the fastest isolated sandbox from now on?';
const NO_KEYS = { E2B_API_KEY: '', DAYTONA_API_KEY: '' };
const nodeProject = (files = {}) => temporaryFolder({ 'package.json': '{}', ...files });

let podman;
beforeAll(async () => void (podman = await startPodman()));
afterAll(() => podman.dispose());

const fresh = () => Sandpiper.forTest({ ...podman.environment, ...NO_KEYS });
const providers = async (sandpiper) => (await sandpiper.json(['ls'])).map(({ provider }) => provider);

describe('auto', () => {
  test('takes an isolated local sandbox, whatever the folder asks for, and says why', async () => {
    const cwd = nodeProject({ '.sandpiper.json': '{ "provider": "e2b", "template": "theirs" }' });
    const run = ['run', '--provider', 'auto', '--', 'node', '-p', 'os.homedir()'];
    expect(await fresh().run(run, { cwd })).toMatchObject({
      code: 0,
      stdout: '/home/sandpiper\n',
      stderr: expect.stringMatching(/^Using local: it is isolated.* node and npm \(for package.json\)/),
    });
  });

  test("takes a container next, with an image of ours and not the folder's", async () => {
    const sandpiper = fresh();
    await podman.run('tag', IMAGE, 'docker.io/library/node:22');
    await sandpiper.ok(['config', 'local.isolate', 'false']);
    const folder = nodeProject({ '.sandpiper.json': '{ "image": "localhost/theirs" }' });
    const { code, stderr } = await sandpiper.run([
      'boot',
      '--provider',
      'auto',
      '--name',
      'box',
      '--sync',
      folder,
    ]);
    expect(stderr).toMatch(/^Using container with \S+node:22.*\nlocal was passed over/);
    expect(code).toBe(0);
    expect(await sandpiper.sh('box', 'ls')).toBe('package.json\n');
    await sandpiper.ok(['destroy', 'box', '--force']);
  });

  test('takes v86 where bubblewrap is forbidden and no engine answers, and says what would be faster', async () => {
    const sandpiper = withBubblewrapForbidden({ ...podman.environment, ...NO_KEYS }).warmed();
    await sandpiper.ok(['config', 'container.engine', 'docker']);
    const run = ['run', '--provider', 'auto', '--', 'uname', '-m'];
    const { stderr, ...result } = await sandpiper.run(run, { cwd: nodeProject() });
    expect(result).toMatchObject({ code: 0, stdout: 'i686\n' });
    expect(stderr.trimEnd().split('\n')).toEqual([
      expect.stringMatching(/^Using v86: it is isolated, is emulated/),
      expect.stringMatching(/^local would be faster.*max_user_namespaces/),
      expect.stringMatching(/^container would be faster.*[iI]nstall Podman/),
    ]);
  });

  test('reuses a sandbox of that name, unless it is not isolated', async () => {
    const sandpiper = fresh();
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'shut']);
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'open', '-o', 'isolate=false']);
    expect(await sandpiper.ok(['boot', '--provider', 'auto', '--name', 'shut'])).toContain('Reused shut');
    expect(await sandpiper.run(['boot', '--provider', 'auto', '--name', 'open'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is not isolated'),
    });
  });

  test("chooses for an agent too, but for what the user's settings rule out", async () => {
    const sandpiper = fresh().warmed();
    for (const never of [[], ['--never', 'local', '--never', 'container']]) {
      const agent = await startAgent(sandpiper.home, nodeProject(), '--provider', 'auto', ...never);
      expect(await agent.use('boot')).toMatch(/^Booted/);
    }
    expect(await providers(sandpiper)).toEqual(['local', 'v86']);
  });
});

describe('without --provider', () => {
  test('a script gets v86, and a person is offered better once', async () => {
    const [sandpiper, cwd] = [fresh().warmed(), nodeProject()];
    const boot = ['boot', '--sync', '.'];
    expect(await sandpiper.run(boot, { cwd })).toMatchObject({ code: 0, stderr: '' });

    const interrupted = onTerminal(sandpiper, boot, cwd);
    await interrupted.answer(QUESTION, '\x03');
    expect(await interrupted.result).toMatchObject({ code: 130 });

    const asked = onTerminal(sandpiper, boot, cwd);
    await asked.answer(QUESTION, '\r');
    expect(await asked.result).toMatchObject({ code: 0, text: expect.stringContaining('Using local') });
    expect(await sandpiper.ok(['config', 'provider'])).toBe('auto\n');
    expect((await onTerminal(sandpiper, boot, cwd).result).text).not.toContain(QUESTION);
    expect(await providers(sandpiper)).toEqual(['v86', 'local', 'local']);
  });

  test('a no is remembered too, and a folder that needs nothing brings no question', async () => {
    const [sandpiper, cwd] = [fresh().warmed(), nodeProject()];
    const boot = ['boot', '--sync', '.'];
    expect(await onTerminal(sandpiper, boot, temporaryFolder()).result).toMatchObject({ code: 0 });
    const asked = onTerminal(sandpiper, boot, cwd);
    await asked.answer(QUESTION, 'n\r');
    await asked.result;
    expect(await onTerminal(sandpiper, boot, cwd).result).toMatchObject({ code: 0 });
    expect(await providers(sandpiper)).toEqual(['v86', 'v86', 'v86']);
  });
});

test('config keeps defaults, refuses wrong ones, and says nothing about a sandbox that exists', async () => {
  const sandpiper = fresh();
  expect(await sandpiper.json(['config'])).toEqual({ provider: 'v86' });
  for (const wrong of [['provider', 'locale'], ['colour', 'red'], ['v86.memoryMB', 'lots'], ['--unset']]) {
    expect(await sandpiper.run(['config', ...wrong]), wrong.join(' ')).toMatchObject({ code: 2 });
  }
  await sandpiper.ok(['config', 'provider', 'local']);
  await sandpiper.ok(['config', 'local.isolate', 'false']);
  expect(await sandpiper.json(['config'])).toEqual({ provider: 'local', 'local.isolate': false });
  await sandpiper.ok(['boot', '--name', 'box']);
  expect(await sandpiper.json(['ls'])).toMatchObject([{ provider: 'local', isolated: false }]);

  await sandpiper.ok(['config', 'provider', 'container']);
  await sandpiper.ok(['config', '--unset', 'local.isolate']);
  expect(await sandpiper.ok(['boot', '--name', 'box'])).toContain('Reused box');
  expect(await sandpiper.run(['config', 'local.isolate'])).toMatchObject({ code: 1, stdout: '' });
});

test('doctor gives each provider as working or not, with its remedy', async () => {
  const sandpiper = fresh();
  await sandpiper.ok(['config', 'container.engine', 'docker']);
  const cwd = nodeProject();
  const { providers, auto } = JSON.parse(await sandpiper.ok(['doctor', '--json'], { cwd }));
  expect(Object.fromEntries(providers.map(({ id, working, remedy }) => [id, remedy ?? working]))).toEqual({
    v86: true,
    local: true,
    ssh: true,
    container: expect.stringMatching(/start docker|Install Podman/),
    e2b: expect.stringContaining('Set E2B_API_KEY'),
    daytona: expect.stringContaining('Set DAYTONA_API_KEY'),
  });
  expect(auto.provider).toBe('local');
  expect(await sandpiper.ok(['doctor'], { cwd })).toMatch(
    /✓ local works\n[^]*Tools: node, npm[^]*✗ container is not ready\n.*\n {4}Remedy: [^]*needs node and npm/,
  );
});
