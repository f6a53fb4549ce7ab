// Every hog and storm here is bounded, so that a limit that fails harms nothing.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Sandpiper } from '../support/cli';
import { asOrdinaryUser, withBubblewrapForbidden } from '../support/restricted';

const LIMITS = ['-o', 'memoryMB=256', '-o', 'processes=200', '-o', 'tmpMB=200'];
const HOG = 'import time; held = b"x" * (500 << 20); time.sleep(100)';
const STORM = 'for i in $(seq 1000); do sleep 100 & done; wait';

async function boot(sandpiper: Sandpiper) {
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', ...LIMITS]);
  const bystander = sandpiper.start(['exec', 'box', '--', 'sh', '-c', 'echo ready; exec sleep 600']);
  await expect.poll(bystander.stdout).toContain('ready');
  const { servicePid } = sandpiper;
  return {
    exec: (...argv: string[]) => sandpiper.run(['exec', 'box', '--', ...argv]),
    log: () => sandpiper.ok(['log', 'box']),
    async expectAllElseAlive() {
      expect(await sandpiper.sh('box', 'pgrep -cf "^sleep 600"')).toBe('1\n');
      expect([bystander.child.exitCode, sandpiper.servicePid]).toEqual([null, servicePid]);
    },
  };
}

describe.each([
  ['the user who runs the tests', () => Sandpiper.forTest()],
  ['an ordinary user', asOrdinaryUser],
])('a local sandbox of %s', (_who, make) => {
  it('ends a memory hog, says why, and goes on', async () => {
    const { exec, log, expectAllElseAlive } = await boot(make());
    const { code, stderr } = await exec('/usr/bin/python3', '-c', HOG);
    expect([code, stderr]).toEqual([137, expect.stringMatching(/limit of 256 MB of memory.*memoryMB/)]);
    expect(await log()).toMatch(/Limits: 256 MB of memory[^]*went over its limit of 256 MB/);
    await expectAllElseAlive();

    const shared =
      'import os, time\nheld = b"x" * (90 << 20)\nos.fork(); os.fork(); os.fork(); time.sleep(1.5)';
    expect(await exec('/usr/bin/python3', '-c', shared)).toMatchObject({ code: 0, stderr: '' });
  });

  it('ends a process storm, however it is spread, says why, and goes on', async () => {
    const sandpiper = make();
    const { exec, log, expectAllElseAlive } = await boot(sandpiper);
    const sleepers = async () => Number(await sandpiper.sh('box', 'pgrep -cf "^sleep 100" || true'));
    const { code, stderr } = await exec('bash', '-c', STORM);
    expect([code, stderr]).toEqual([137, expect.stringMatching(/limit of 200 processes.*processes=N/)]);
    expect(await log()).toContain('went over its limit of 200 processes');
    await expect.poll(sleepers).toBe(0);

    const verdicts = async () => (await log()).match(/went over its limit/g).length;
    const before = await verdicts();
    await exec('bash', '-c', 'for i in $(seq 260); do setsid sleep 100 > /dev/null 2>&1 & done');
    await expect.poll(verdicts).toBeGreaterThan(before);
    await expect.poll(sleepers).toBeLessThan(200);
    // So near the limit, this command is the newest, and may be ended too.
    await expect.poll(() => exec('pkill', '-f', '^sleep 100').then(sleepers)).toBe(0);

    const threads =
      'import _thread, time\nfor _ in range(250): _thread.start_new_thread(time.sleep, (100,))\ntime.sleep(100)';
    expect(await exec('/usr/bin/python3', '-c', threads)).toMatchObject({ code: 137 });
    await expectAllElseAlive();
  });

  it('ends a hog that has stopped the agent', async () => {
    const { exec, log } = await boot(make());
    const script = 'kill -STOP $PPID; /usr/bin/python3 -c "$0"; kill -CONT $PPID';
    await exec('sh', '-c', script, HOG.replace('sleep(100)', 'sleep(100); open("survived", "w")'));
    expect(await log()).toContain('went over its limit of 256 MB');
    expect((await exec('ls')).stdout).toBe('');
  });

  it('bounds each temporary folder, and counts them all as memory', async () => {
    const sandpiper = make();
    const { exec, log } = await boot(sandpiper);
    for (const folder of ['/tmp', '/var/tmp', '/run', '/dev/shm'])
      expect((await exec('fallocate', '-l', '201M', `${folder}/big`)).stderr).toContain('No space left');

    await exec('sh', '-c', 'fallocate -l 190M /tmp/a; fallocate -l 190M /dev/shm/b && sleep 100');
    await expect.poll(log).toContain('went over its limit of 256 MB');
    expect(await sandpiper.json(['ls'])).toMatchObject([{ name: 'box' }]);
  });
});

it("tells a terminal why its job was ended, and spares the terminal's shell", async () => {
  const sandpiper = Sandpiper.forTest();
  await boot(sandpiper);
  const client = await sandpiper.connect();
  const terminal = await client.attachTerminal((await client.call.createTerminal('box')).id);
  let screen = '';
  void (async () => {
    for await (const { data } of terminal.events) screen += Buffer.from(data ?? []).toString();
  })().catch(() => undefined);
  await terminal.write(Buffer.from(`bash -c '${STORM}'; echo "status $?"\n`));
  await expect.poll(() => screen).toMatch(/limit of 200 processes[^]*status 137/);
});

it('leaves no control group behind, even if the service is killed', async () => {
  const sandpiper = Sandpiper.forTest();
  const { log } = await boot(sandpiper);
  const identity = (await sandpiper.json(['ls']))[0].identity;
  const isFirst = (pid) =>
    read(`/proc/${pid}/cmdline`).includes(identity) && /^NSpid:.*\t1$/m.test(read(`/proc/${pid}/status`));
  const group = /sandpiper-[\w-]+/.exec(read(`/proc/${readdirSync('/proc').find(isFirst)}/cgroup`))?.[0];
  expect((await log()).includes('a cgroup')).toBe(group !== undefined);

  await sandpiper.killService();
  const groups = () =>
    spawnSync('find', ['/sys/fs/cgroup', '-name', `${group}*`], { encoding: 'utf8' }).stdout;
  await expect.poll(groups).toBe('');
});

it('says that user namespaces are forbidden, and how to allow them', async () => {
  const sandpiper = withBubblewrapForbidden();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
  expect(await sandpiper.json(['ls'])).toMatchObject([
    { isolated: false, isolation: expect.stringContaining('user.max_user_namespaces is 0') },
  ]);
  expect(await sandpiper.ok(['log', 'box'])).toContain('echo user.max_user_namespaces=15000 | sudo tee');
});

function read(file: string) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
