import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folders';
import { sandpiperWithInternet } from '../support/network/internet';
import { openTerminal } from '../support/terminal-view';

let sandpiper, folder, site;

beforeAll(async () => {
  folder = await mkdtemp(path.join(tmpdir(), 'sandpiper-site-'));
  writeFiles(folder, {
    'source/readme': 'from the site\n',
    'package/DEBIAN/control':
      'Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: Tests\nDescription: Greets\n',
    'package/usr/bin/greet': '#!/bin/sh\necho greetings\n',
  });
  const prepare = `
    cd source; git init -q; git add .; git -c user.name=Tests -c user.email=tests@sandpiper.invalid commit -qm first
    cd ..; git clone -q --bare source project.git; git -C project.git update-server-info
    chmod -R 755 package; dpkg-deb -Zgzip -b package greeter.deb
    { cat package/DEBIAN/control; echo "Filename: ./greeter.deb"; echo "Size: $(wc -c < greeter.deb)"
      echo "SHA256: $(sha256sum greeter.deb | cut -c 1-64)"; } > Packages`;
  execFileSync('sh', ['-ec', prepare], { cwd: folder, stdio: 'pipe' });
  site = createServer((request, response) => {
    readFile(path.join(folder, new URL(request.url, 'http://site').pathname)).then(
      (content) => response.end(content),
      () => response.writeHead(404).end(),
    );
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  sandpiper = await sandpiperWithInternet({ 80: site.address().port });
});

afterAll(async () => {
  await sandpiper.dispose();
  site.close();
  await rm(folder, { recursive: true });
});

describe.each(['local', 'v86'])('%s', (name) => {
  const run = (script) => sandpiper.run(['exec', name, '--', 'sh', '-c', script]);

  test('a clone fails, is allowed at the prompt, and then succeeds', async () => {
    await sandpiper.ok(['boot', '--provider', name, '--name', name]);
    const clone = 'git clone -q http://git.test/project.git && cat project/readme';
    expect(await run(clone)).toMatchObject({
      code: 128,
      stderr: expect.stringContaining(`network ${name} --allow git.test`),
    });

    const asked = [];
    const window = await sandpiper.connect({
      handlers: { openPage() {}, askNetwork: (...question) => (asked.push(question), 'always') },
    });
    expect(await run(clone)).toMatchObject({ code: 0, stdout: 'from the site\n' });
    expect(asked).toEqual([[name, 'git.test', { hosts: ['git.test'] }]]);

    const status = (url) => `curl -s -o /dev/null -w '%{http_code} ' --noproxy '' ${url};`;
    expect((await run(status('rebound.test') + status(`127.0.0.1:${site.address().port}`))).stdout).toBe(
      '403 403 ',
    );
    window.close();
    expect(await sandpiper.sh(name, 'curl -sp git.test/source/readme')).toBe('from the site\n');

    await sandpiper.ok(['network', name, '--revoke', 'git.test']);
    expect((await run(status('git.test'))).stdout).toBe('403 ');
    const { attempts } = await sandpiper.json(['network', name]);
    expect([...new Set(attempts.map(({ outcome }) => outcome))]).toEqual(['blocked', 'allowed', 'refused']);
    expect(await sandpiper.ok(['log', name])).toContain('Network: allowed: git.test');
  });

  test('a server that starts is noticed, and serves a page to this computer alone', async () => {
    let ports = [];
    const stateChanged = ({ sandboxes }) => void (ports = sandboxes.find((one) => one.name === name).ports);
    const window = await sandpiper.connect({ handlers: { openPage() {}, stateChanged } });
    const terminal = await openTerminal(window, name);
    await terminal.type('echo served > page.txt; python3 -m http.server 8123\r');
    await expect.poll(() => ports, { timeout: 150_000 }).toMatchObject([{ port: 8123, listening: true }]);

    const url = (await sandpiper.ok(['forward', name, '8123'])).trim();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(await (await fetch(`${url}/page.txt`)).text()).toBe('served\n');
    await terminal.type('\x03');
    await expect.poll(() => ports).toMatchObject([{ port: 8123, listening: false, url }]);
    await sandpiper.ok(['forward', name, '8123', '--stop']);
    await expect(fetch(url)).rejects.toThrow();
    await window.call.closeTerminal(terminal.id);
    window.close();
  });
});

test('a package that apt installs in the VM is still there after a restart', async () => {
  await sandpiper.ok(['network', 'v86', '--allow', 'apt.test']);
  const output = await sandpiper.sh(
    'v86',
    `rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] http://apt.test/ ./' > /etc/apt/sources.list
     apt-get -qq update && apt-get -qq install greeter`,
  );
  expect(output).toContain('Setting up greeter');
  expect(output).not.toContain('Processing triggers');
  await sandpiper.ok(['service', 'stop']);
  expect(await sandpiper.json(['ls'])).toMatchObject([{}, { name: 'v86', state: 'stopped' }]);
  expect(await sandpiper.sh('v86', 'greet')).toBe('greetings\n');
});

test('"always" holds for the folder\'s later sandboxes and for no other, and a capability turns the proxy off', async () => {
  const [cwd, other] = [temporaryFolder(), temporaryFolder()];
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'first', '--sync', cwd]);
  await sandpiper.ok(['network', 'first', '--allow', 'git.test']);
  const fetching = ['run', '--provider', 'local', '--', 'curl', '-sf', 'git.test/source/readme'];
  expect(await sandpiper.run(fetching, { cwd })).toMatchObject({ code: 0, stdout: 'from the site\n' });
  expect(await sandpiper.run(fetching, { cwd: other })).toMatchObject({ code: 22 });

  const { call } = await sandpiper.connect();
  await call.boot({
    name: 'shut',
    provider: 'local',
    sync: { folder: cwd },
    disabledCapabilities: ['network', 'ports'],
  });
  expect((await sandpiper.run(['exec', 'shut', '--', 'curl', '-x', '127.0.0.1:3128', 'git.test'])).code).toBe(
    7,
  );
  for (const args of [
    ['network', 'shut'],
    ['forward', 'shut', '80'],
  ]) {
    expect(await sandpiper.run(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('turned off'),
    });
  }
});
