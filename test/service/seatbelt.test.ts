// The built product as on a Mac, with a stand-in for sandbox-exec that enforces the profile's paths and ports.
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { readFiles, temporaryFolder } from '../support/folders';
import { installWithService } from '../support/installation';
import { openTerminal } from '../support/terminal-view';

const MAC = path.join(import.meta.dirname, '../support/mac');
const BOOT = ['boot', '--provider', 'local', '--name'];
let installation;

beforeAll(async () => void (installation = await installWithService(path.join(MAC, 'service-main.ts'))));
afterAll(() => rmSync(installation.root, { recursive: true }));

function onMac(replaced = {}) {
  const sandpiper = Sandpiper.forTest({ PATH: '/usr/bin:/bin' }, installation.dist);
  const replace = (scripts) => {
    for (const [name, script] of Object.entries(scripts)) {
      writeFileSync(path.join(sandpiper.home, 'mac', name), `#!/bin/sh\n${script}`);
      chmodSync(path.join(sandpiper.home, 'mac', name), 0o755);
    }
  };
  cpSync(MAC, path.join(sandpiper.home, 'mac'), { recursive: true });
  replace(replaced);
  const doctor = async () =>
    JSON.parse((await sandpiper.run(['doctor', '--json'], { ...NO_ENGINE, cwd: temporaryFolder() })).stdout);
  return { sandpiper, replace, doctor };
}

const NO_ENGINE = { env: { PATH: '/nonexistent', E2B_API_KEY: '', DAYTONA_API_KEY: '' } };

async function usersServer() {
  const server = createServer((_request, response) => response.end('reached'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

const get = (port) =>
  `python3 -c "import urllib.request as r; print(r.urlopen('http://127.0.0.1:${port}/page').read().decode())" 2>&1 | tail -1`;

test('auto takes it, ordinary work runs, and nothing else of the user is in reach', async () => {
  const { sandpiper, doctor } = onMac();
  const [folder, elsewhere] = [temporaryFolder({ page: 'served' }), temporaryFolder({ secret: 'kept' })];
  const { providers, auto } = await doctor();
  expect(auto.provider).toBe('local');
  expect(providers.find(({ id }) => id === 'local')).toMatchObject({
    isolated: true,
    isolation: expect.stringContaining('Seatbelt'),
    notes: expect.arrayContaining([expect.stringContaining("shares this computer's loopback")]),
  });
  await sandpiper.ok(['boot', '--provider', 'auto', '--name', 'box', '--sync', folder]);
  const sh = (script) => sandpiper.sh('box', script);

  await sh(
    'git init -q "$HOME/r" && git -C "$HOME/r" config a.b c && mkdir made && cp page "$(mktemp)" && cp page made',
  );
  await expect.poll(() => readFiles(folder)).toEqual({ page: 'served', 'made/page': 'served' });
  expect(
    await sh(`cat ${elsewhere}/secret ${folder}/page ../canary; echo x > ${elsewhere}/secret; true`),
  ).toBe('');
  expect(readFiles(elsewhere)).toEqual({ secret: 'kept' });

  const client = await sandpiper.connect();
  const terminal = await openTerminal(client, 'box');
  await terminal.type('python3 -m http.server -b 127.0.0.1 0\r');
  await expect.poll(() => client.call.ports('box')).toHaveLength(1);
  const [{ port }] = await client.call.ports('box');
  expect(await sh(get(port))).toBe('served\n');
  const { url } = await client.call.forwardPort('box', port);
  expect(await (await fetch(`${url}/page`)).text()).toBe('served');
  await client.call.closeTerminal(terminal.id);

  await sandpiper.ok(['template', 'save', 'box', 'tools']);
  const tmp = (await sh('echo "$TMPDIR"')).trim();
  await sandpiper.ok(['destroy', 'box', '--force']);
  expect(existsSync(tmp)).toBe(false);
  expect(
    await sandpiper.ok(['run', '--from', 'tools', '--', 'sh', '-c', 'git -C ~/r config a.b'], {
      cwd: folder,
    }),
  ).toBe('c\n');
});

test("the user's servers are closed but for those named, and each sandbox has only its own proxy", async () => {
  const { sandpiper } = onMac();
  const [closed, open, allowed] = [await usersServer(), await usersServer(), await usersServer()];
  await sandpiper.ok([...BOOT, 'first', '-o', `hostPorts=${open}`]);
  await sandpiper.ok([...BOOT, 'second', '--allow', `127.0.0.1:${allowed}`]);
  expect(await sandpiper.sh('first', get(closed))).toContain('Permission denied');
  expect(await sandpiper.sh('first', get(open))).toBe('reached\n');

  const proxied = `unset no_proxy NO_PROXY; ${get(allowed)}`;
  expect(await sandpiper.sh('second', proxied)).toBe('reached\n');
  expect(await sandpiper.ok(['log', 'second'])).toContain('hostPorts');
  expect(await sandpiper.sh('first', proxied)).toContain('403');
  const others = (await sandpiper.sh('second', 'echo "$http_proxy"')).trim();
  expect(await sandpiper.sh('first', `export http_proxy=${others}; ${proxied}`)).toContain(
    'Permission denied',
  );
});

const UNCONFINED = 'while [ "$1" != -p ]; do shift; done; shift 2; exec "$@"';

test.each([
  ['files and network', { 'usr/bin/sandbox-exec': UNCONFINED }],
  ["computer's network", { 'usr/sbin/netstat': 'true' }],
  ['unbound variable', { 'usr/bin/sandbox-exec': 'echo "sandbox-exec: unbound variable" >&2; exit 65' }],
  // The canaries are out of reach, but so is what work needs.
  ['No such file', { 'usr/bin/sandbox-exec': `TMPDIR=/nonexistent exec ${MAC}/usr/bin/sandbox-exec "$@"` }],
])(
  'where the trial ends in "%s", a sandbox still runs, and is not called isolated',
  async (reason, scripts) => {
    const { sandpiper } = onMac(scripts);
    await sandpiper.ok([...BOOT, 'box']);
    expect(await sandpiper.sh('box', 'echo runs')).toBe('runs\n');
    expect(await sandpiper.json(['ls'])).toMatchObject([
      { isolated: false, isolation: expect.stringContaining(reason) },
    ]);
  },
);

test('the canaries are tried again at each start', async () => {
  const { sandpiper, replace, doctor } = onMac();
  await sandpiper.ok([...BOOT, 'first']);
  replace({ 'usr/bin/sandbox-exec': UNCONFINED });
  expect((await sandpiper.run([...BOOT, 'second'])).stderr).toContain('Seatbelt did not keep a sandbox from');
  expect((await doctor()).auto.provider).toBe('v86');
});
