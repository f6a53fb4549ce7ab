// Secrets and variables, through the built product.
import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import path from 'node:path';
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { listProcesses } from '../../extension/host/process-table';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { privateAuthority } from '../support/network/certificates';
import { listening } from '../support/network/rig';
import { ordinaryUser } from '../support/ordinary-user';
import { IMAGE, startPodman } from '../support/podman';
import { openTerminal } from '../support/terminal-view';

/** A server of mine that says whether it was given the key. `env` is for the commands that are to know the key. */
async function startApi(protocol = 'https') {
  const key = `key-${randomUUID()}`;
  const { ca, server } = privateAuthority('IP:127.0.0.1');
  const answer = ({ headers }, response) => response.end(headers['x-key'] === key ? 'welcome' : 'who?');
  const host = `127.0.0.1:${await listening(protocol === 'https' ? createServer(server, answer) : createPlainServer(answer))}`;
  const trust = { NODE_EXTRA_CA_CERTS: path.join(temporaryFolder({ ca }), 'ca') };
  return {
    key,
    host,
    trust,
    env: { API_KEY: key },
    curl: `curl -sS -H "x-key: $API_KEY" ${protocol}://${host}/`,
  };
}

const isOnDisk = (words, folder) => spawnSync('grep', ['-rqaF', '-D', 'skip', words, folder]).status === 0;

function descendantsOf(pid) {
  return listProcesses().flatMap((one) => (one.parent === pid ? [one.pid, ...descendantsOf(one.pid)] : []));
}

/** Which of the words are anywhere in a process's writable memory, where its arguments and variables are too. */
function foundInMemory(pid, words) {
  const memory = openSync(`/proc/${pid}/mem`, 'r');
  const found = [...readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) rw/gm)].flatMap(
    ([, from, to]) => {
      const bytes = Buffer.alloc(Number(BigInt(`0x${to}`) - BigInt(`0x${from}`)));
      readSync(memory, bytes, 0, bytes.length, BigInt(`0x${from}`));
      return words.filter((word) => bytes.includes(word));
    },
  );
  closeSync(memory);
  return found;
}

test("a VM uses a secret, which is then in neither its memory, nor its disk, nor Sandpiper's state", async () => {
  const { key, host, trust, env, curl } = await startApi();
  const sandpiper = Sandpiper.forTest(trust).warmed();
  await sandpiper.ok(['boot', '--name', 'box', '-o', 'diskGB=1', '--secret', `API_KEY@${host}`], { env });
  const [placeholder, answer] = (await sandpiper.sh('box', `echo $API_KEY | tee kept; ${curl}; sync`)).split(
    '\n',
  );
  expect(answer).toBe('welcome');
  await sandpiper.ok(['pause', 'box']);
  await sandpiper.ok(['service', 'stop']);
  // The search does see into the machine: its saved memory and its disk both have the placeholder.
  const machine = execFileSync('grep', ['-rlaF', placeholder, sandpiper.home], { encoding: 'utf8' });
  expect(machine.match(/\/provider\//g).length).toBeGreaterThanOrEqual(2);
  expect(isOnDisk(key, sandpiper.home)).toBe(false);
});

test('a local sandbox uses a secret, which is then in none of its processes, and comes back after a restart', async () => {
  const { key, host, trust, env, curl } = await startApi();
  const sandpiper = Sandpiper.forTest(trust);
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
  await sandpiper.ok(['secret', 'box', '--add', `API_KEY@${host}`], { env });
  const terminal = await openTerminal(await sandpiper.connect(), 'box');
  const fetching = `fetch("https://${host}/", { headers: { "x-key": process.env.API_KEY } })`;
  await terminal.type(
    `node -e '${fetching}.then((r) => r.text()).then(console.log); process.stdin.resume()'\r`,
  );
  await terminal.sees('welcome');
  const placeholder = (await sandpiper.sh('box', 'echo $API_KEY')).trim();
  const found = descendantsOf(sandpiper.servicePid).flatMap((pid) => foundInMemory(pid, [key, placeholder]));
  expect([...new Set(found)]).toEqual([placeholder]);
  expect(await sandpiper.ok(['diagnostics'], { env })).not.toContain(key);

  await sandpiper.ok(['service', 'stop']);
  expect(isOnDisk(key, sandpiper.home)).toBe(false);
  const use = (env) => sandpiper.run(['exec', 'box', '--', 'sh', '-c', curl], { env });
  expect((await use({ API_KEY: 'of another project' })).stderr).toContain(`secret box --add API_KEY@${host}`);
  expect((await use(env)).stdout).toBe('welcome');
  expect((await sandpiper.run(['exec', 'box', '--env', 'API_KEY', '--', 'true'], { env })).stderr).toContain(
    'is a secret',
  );
  await sandpiper.ok(['secret', 'box', '--remove', 'API_KEY']);
  expect(await use(env)).toMatchObject({ code: 7 });
});

test("a container's program uses a secret", async () => {
  const { host, env } = await startApi('http');
  const podman = await startPodman();
  onTestFinished(podman.dispose);
  const flags = [
    '--provider',
    'container',
    '-o',
    'engine=podman',
    '--image',
    IMAGE,
    '--secret',
    `API_KEY@${host}`,
  ];
  const script = `wget -qO- --header "x-key: $API_KEY" http://${host}/; echo; echo $API_KEY`;
  const sandpiper = Sandpiper.forTest(podman.environment);
  expect(
    await sandpiper.ok(['run', ...flags, '--', 'sh', '-c', script], { env, cwd: temporaryFolder() }),
  ).toMatch(/^welcome\nsandpiper-secret-/);
});

test('a sandbox that could not keep a secret refuses the flag, and is not made', async () => {
  const sandpiper = Sandpiper.forTest({ KEY: 'value' });
  for (const flags of [
    ['local', '-o', 'isolate=false'],
    ['ssh', '--host', 'never.invalid'],
  ]) {
    const { code, stderr } = await sandpiper.run([
      'boot',
      '--provider',
      ...flags,
      '--secret',
      'KEY@api.invalid',
    ]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('could not keep a secret')]);
  }
  expect(await sandpiper.json(['ls'])).toEqual([]);
});

test("variables from boot and shell last for the whole sandbox, and a command's own win", async () => {
  const sandpiper = Sandpiper.forTest();
  const cwd = temporaryFolder({ 'some.env': 'A=file\r\nB=file\r\n' });
  const flags = ['--env-file', 'some.env', '--env', 'B'];
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', ...flags], { cwd, env: { B: 'mine' } });
  expect(await sandpiper.ok(['shell', 'box', '--env', 'C=shell'], { input: 'echo "$A-$C"\n' })).toContain(
    'file-shell',
  );
  await sandpiper.ok(['service', 'stop']);
  expect(await sandpiper.ok(['exec', 'box', '--env', 'A=own', '--', 'sh', '-c', 'echo $A $B $C'])).toBe(
    'own mine shell\n',
  );
});

test("an ordinary user's local sandbox has names and low ports too", async () => {
  const sandpiper = ordinaryUser().sandpiper();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--allow', 'site.invalid']);
  // Only a connection would have the name looked up outside.
  expect(await sandpiper.sh('box', 'getent ahosts site.invalid')).toMatch(/^127\./);
});
