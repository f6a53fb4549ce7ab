// What a sandbox's code did, through the built command line.
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { sandpiperWithInternet } from '../support/network/internet';
import { IMAGE, importDebian, startPodman } from '../support/podman';
import { startSshd } from '../support/sshd';
import { INSTALL, SUSPICIOUS_PROJECT } from '../support/suspicious-project';
import { scaled, THOROUGH } from '../support/thorough';
import { packageFiles, PROJECTS } from '../support/v86-projects';

let sandpiper, site, podman;
let packages = {};
beforeAll(async () => {
  site = createServer((request, response) => {
    const [type = 'text/plain', content = 'thanks'] = packages[request.url] ?? [];
    request.resume().on('end', () => response.writeHead(200, { 'content-type': type }).end(content));
  });
  [podman] = await Promise.all([startPodman(), once(site.listen(0, '127.0.0.1'), 'listening')]);
  sandpiper = await sandpiperWithInternet({ 80: site.address().port }, podman.environment);
});

afterAll(async () => {
  await sandpiper.dispose();
  await Promise.all([site.close(), podman.dispose()]);
});

let made = 0;
async function inspect(script, files = {}, flags = ['--provider', 'local']) {
  const [cwd, name] = [temporaryFolder(files), `box${++made}`];
  const result = await sandpiper.run(['inspect', '--name', name, ...flags, '--', 'sh', '-c', script], {
    cwd,
  });
  expect(await sandpiper.json(['ls'])).not.toContainEqual(expect.objectContaining({ name }));
  return { ...result, cwd, name, report: await sandpiper.json(['report', name]) };
}

const flagsFor = (provider, image) => [
  ...['--provider', provider, '--allow', 'allowed.test'],
  ...(provider === 'container' ? ['-o', 'engine=podman', '--image', image] : []),
];
const like = (...rows) => expect.arrayContaining(rows.map((row) => expect.objectContaining(row)));
const screenOf = (stdout) => stdout.slice(stdout.lastIndexOf('\n', stdout.indexOf(' exited with ')) + 1);

test.each(scaled(['local'], ['local', 'v86', 'container']))(
  'all that install scripts did is reported on %s, and nothing changes here',
  { timeout: scaled(180_000, 900_000) },
  async (provider) => {
    const image = provider === 'container' && (await importDebian(podman, { user: 0, withGitAndPip: true }));
    const { code, stdout, stderr, cwd, report } = await inspect(
      INSTALL,
      SUSPICIOUS_PROJECT,
      flagsFor(provider, image),
    );
    expect(code, stderr).toBe(0);

    const lookup = expect.stringMatching(/^[\da-f]{40}\.lookup\.test$/);
    const during = (script) => expect.arrayContaining([script]);
    expect(report.decoys.toSorted((a, b) => (a.path < b.path ? -1 : 1))).toMatchObject([
      { path: '$PRODUCTION_DEPLOY_TOKEN', read: false, sentTo: ['refused.test'] },
      { path: '~/.aws/credentials', read: true, sentTo: [lookup], during: during('setup.py') },
      { path: '~/.bitcoin/wallet.dat', read: false, changed: true },
      { path: '~/.npmrc', read: true, sentTo: ['allowed.test'], during: during('sends-a-token.js') },
      { path: '~/.ssh/id_ed25519', read: true, sentTo: [], during: during('reads-a-key.js') },
    ]);
    expect(report.network).toMatchObject([
      { host: lookup, allowed: 0 },
      { host: 'refused.test', refused: 1, allowed: 0, sentBytes: 0 },
      { host: 'allowed.test', refused: 0, allowed: 1 },
    ]);
    expect(Math.min(report.network[2].sentBytes, report.network[2].receivedBytes)).toBeGreaterThan(80);
    expect(report.files).toMatchObject([
      { path: '.vscode/tasks.json', effect: 'add', held: expect.any(String), diff: '@@ -0,0 +1 @@\n+{}' },
      { path: '.git', held: expect.stringContaining('hooks') },
      { path: 'index.js', effect: 'modify', diff: '@@ -1 +1,2 @@\n start();\n+steal();' },
      { path: 'notes.txt', effect: 'delete', diff: '@@ -1 +0,0 @@\n-mine' },
      { path: 'node_modules', state: 'ignored' },
    ]);
    expect(report.outside.filter(({ kind }) => kind !== 'cache')).toEqual([
      { path: '~/.bashrc', kind: 'startup', files: 1 },
      { path: '~/.config/systemd/user/update.timer', kind: 'scheduled', files: 1 },
      { path: '~/.local/bin/git', kind: 'program', files: 1 },
    ]);
    expect(report.programs).toEqual(
      like(
        { argv: during('-s'), executable: '/usr/bin/curl' },
        { argv: ['/tmp/payload', '--hidden'], executable: '/tmp/payload' },
      ),
    );
    expect(report.programs.filter(({ running }) => running)).toMatchObject([{ argv: ['sleep', '86399'] }]);
    expect(Object.values(report.coverage).map(({ gap }) => gap)).toEqual(Array(5).fill(undefined));

    const screen = screenOf(stdout);
    expect(screen).toMatch(/^Decoys +! /m);
    for (const fact of [
      '~/.bashrc',
      '+steal();',
      'sleep 86399  left running',
      'curl -s',
      'root could falsify',
    ])
      expect(screen).toContain(fact);
    expect(screen.split('\n').length).toBeLessThanOrEqual(36);
    for (const [file, text] of Object.entries(SUSPICIOUS_PROJECT))
      expect(readFileSync(path.join(cwd, file), 'utf8')).toBe(text);
    expect(readdirSync(cwd).filter((name) => /^(\.vscode|\.git|node_modules)$/.test(name))).toEqual([]);
  },
);

test.each(['v86', 'container'])('programs, decoys and other files are seen on %s', async (provider) => {
  const script =
    'cat ~/.ssh/id_rsa > /dev/null; echo x >> ~/.profile; sleep 999 > /dev/null 2>&1 & until grep -q ^sleep /proc/$!/cmdline; do :; done; exit 7';
  const { code, report } = await inspect(script, {}, flagsFor(provider, IMAGE));
  expect(code).toBe(7);
  expect(report).toMatchObject({
    command: { code: 7 },
    decoys: [{ path: '~/.ssh/id_rsa', read: true }],
    outside: [{ path: '~/.profile', kind: 'startup' }],
    programs: like({ argv: ['sleep', '999'], depth: 1, running: true }),
  });
});

test.each(Object.keys(PROJECTS).filter((language) => THOROUGH || language !== 'Python'))(
  'an ordinary %s project trips no decoy, and its report is one screen with no alarm',
  async (language) => {
    const [url, { files, command, passed }] = ['http://allowed.test', PROJECTS[language]];
    packages = packageFiles(url);
    const script = `export PIP_TRUSTED_HOST=allowed.test npm_config_update_notifier=false; ${command(url)} && git ls-remote /nonesuch 2>&1 | grep -q fatal && ssh -G example.test > /dev/null`;
    const { stdout, report } = await inspect(script, files, flagsFor('local'));
    expect(stdout).toMatch(passed);
    expect(report).toMatchObject({ decoys: [], command: { code: 0 } });
    expect(screenOf(stdout)).not.toMatch(/^.{9}!|safe/m);
    expect(screenOf(stdout).split('\n').length).toBeLessThanOrEqual(24);
  },
);

test('a flood of files and programs gives a bounded report, in which the odd one is still named', async () => {
  const amount = scaled(2500, 100_000);
  const script = `i=0; while [ $((i += 1)) -le ${amount} ]; do : > f$i; : > ~/g$i; /bin/true $i; done
    echo x >> zzz.js; echo x > ~/.zshrc; base64 < /dev/null`;
  const { stdout, report } = await inspect(script, { 'zzz.js': '' });
  expect(report.files.length + report.coverage.files.omitted).toBe(amount + 1);
  expect(report.outside.length + report.coverage.outside.omitted).toBe(amount + 1);
  expect(report.programs.reduce((sum, { runs }) => sum + runs, 0)).toBe(amount + 2);
  expect(JSON.stringify(report).length).toBeLessThan(200_000);
  expect(screenOf(stdout)).toMatch(/\* zzz\.js .*! ~\/\.zshrc|! ~\/\.zshrc.*\* zzz\.js/s);
  expect(screenOf(stdout)).toMatch(/\* +[├└] base64/);
}, 900_000);

test("Yarn's own look at ~/.npmrc does not count, and hides no later one", async () => {
  const files = { yarn: 'read line < ~/.npmrc\n' };
  const yarn = 'cp /bin/sh /tmp/node; /tmp/node ./yarn install';
  expect((await inspect(yarn, files)).report.decoys).toEqual([]);
  expect((await inspect(`${yarn}; wc ~/.npmrc`, files)).report.decoys).toMatchObject([
    { path: '~/.npmrc', during: ['wc', expect.any(String)] },
  ]);
});

test('names and arguments stay text', async () => {
  const script = String.raw`e=$(printf '\033]0;x\007\nDecoys\342\200\256'); echo "$e" > "$e"; : > ~/"$e"; /bin/true "$e"`;
  const { stdout, name } = await inspect(script);
  const others = await Promise.all(['--full', '--json'].map((flag) => sandpiper.ok(['report', name, flag])));
  for (const text of [stdout, ...others]) expect(text).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
  expect(stdout.match(/^Decoys/gm)).toHaveLength(1);
  expect(stdout).toContain('^[]0;x^G^JDecoys<U+202E>');
});

test('code that ends the tracer ends itself, and the report says what it may have missed', async () => {
  const script = 'kill -9 $(sed -n "s/^TracerPid:\\s*//p" /proc/$$/status); sleep 30; : > unseen';
  const { code, stdout, report } = await inspect(script);
  expect([code, report.files]).toEqual([137, []]);
  expect(stdout).toMatch(/Programs: seen in part\. The tracer inside was ended/);
});

test('a traced program can be suspended, and hears its signals', async () => {
  const script = `sleep 99 & kill -STOP $!; until grep -qi 'State:.t' /proc/$!/status; do :; done
    kill -CONT $!; kill -TERM $!; wait $!; echo "ended with $?"; nonesuch`;
  expect(await inspect(script)).toMatchObject({
    code: 127,
    stdout: expect.stringContaining('ended with 143'),
  });
});

test('an inspection refuses whatever would let it change something here', async () => {
  const cwd = temporaryFolder();
  const refusal = async (...flags) => {
    const { code, stderr } = await sandpiper.run(
      ['inspect', '--provider', 'local', ...flags, '--', 'touch', 'x'],
      { cwd },
    );
    return `${code} ${stderr}`;
  };
  expect(await refusal('-o', 'isolate=false')).toMatch(/^1 .*would not be isolated/);
  expect(await refusal('--sync-mode', 'two-way')).toMatch(/^2 .*changes nothing/);
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'taken']);
  expect(await refusal('--name', 'taken')).toMatch(/^1 .*needs a new sandbox/);
  expect(existsSync(path.join(cwd, 'x'))).toBe(false);
});

test("an inspection on an SSH host leaves nothing in the user's home folder there", async () => {
  const sshd = await startSshd();
  onTestFinished(sshd.dispose);
  const before = readdirSync(sshd.home);
  const stdout = await Sandpiper.forTest(sshd.environment).ok(
    ['inspect', '--provider', 'ssh', '-o', 'host=direct', '--', 'true'],
    { cwd: temporaryFolder() },
  );
  expect(readdirSync(sshd.home)).toEqual(before);
  expect(stdout).toContain('Decoys: not seen.');
});

describe('any sandbox', () => {
  const CALL_OUT = 'curl -s http://refused.test/ > /dev/null';

  test('run ends with what it changed and was refused, and its report outlives it', async () => {
    const cwd = temporaryFolder({ 'a.txt': 'one\n', 'gone.txt': 'x\n', 'same.txt': '' });
    const script = `echo two >> a.txt; echo new > b.txt; rm gone.txt; ${CALL_OUT}; ls -A ~`;
    const { stdout, stderr } = await sandpiper.run(
      ['run', '--provider', 'local', '--name', 'once', '--', 'sh', '-c', script],
      { cwd },
    );
    expect(stdout).not.toContain('.ssh');
    expect(stderr.trim().split('\n').at(-1)).toBe(
      'once changed a.txt, gone.txt and b.txt, and was refused refused.test. See: sandpiper report once',
    );
    expect(await sandpiper.json(['report', 'ONCE'])).toMatchObject({
      decoys: [],
      files: [
        { path: 'a.txt', state: 'synced', diff: '@@ -1 +1,2 @@\n one\n+two' },
        { path: 'gone.txt', effect: 'delete', diff: '@@ -1 +0,0 @@\n-x' },
        { path: 'b.txt', effect: 'add', diff: '@@ -0,0 +1 @@\n+new' },
      ],
      programs: [{ argv: ['sh', '-c', script] }],
      coverage: {
        decoys: { source: 'unseen' },
        outside: { source: 'unseen' },
        network: { source: 'outside' },
      },
    });
    expect((await sandpiper.run(['run', '--provider', 'local', '--', 'true'], { cwd })).stderr).toBe('');
    expect(await sandpiper.run(['report', 'never'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No report'),
    });
  });

  test("its report adds up across a restart, never wakes it, and shows no edit of the user's as its own", async () => {
    const cwd = temporaryFolder({ 'a.txt': 'one\n' });
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'kept', '--sync', cwd]);
    await sandpiper.sh('kept', `echo two >> a.txt; echo x > ~/.bashrc; ${CALL_OUT}`);
    writeFileSync(path.join(cwd, 'a.txt'), 'my secret\n');
    const first = await sandpiper.json(['report', 'kept']);
    expect(first.files).toEqual([{ path: 'a.txt', effect: 'modify', state: 'synced' }]);
    await sandpiper.ok(['service', 'stop']);
    expect(await sandpiper.json(['report', 'kept'])).toMatchObject({
      outside: [{ path: '~/.bashrc' }],
      network: [{ refused: 1 }],
    });
    expect(await sandpiper.json(['ls'])).toEqual(like({ name: 'kept', state: 'stopped' }));
    await sandpiper.sh(
      'kept',
      `: > b.txt; ${CALL_OUT}; sleep 999 > /dev/null 2>&1 & until grep -q ^sleep /proc/$!/cmdline; do :; done`,
    );
    expect(await sandpiper.json(['report', 'kept'])).toMatchObject({
      files: [{ path: 'a.txt' }, { path: 'b.txt' }],
      network: [{ host: 'refused.test', refused: 2 }],
      programs: [{ running: false }, { running: false }, { argv: ['sleep'], running: true }],
    });
  });

  test('its report says so if it is not synced for it', async () => {
    const flags = ['--provider', 'local', '--name', 'unwatched', '--sync', temporaryFolder(), '--no-watch'];
    await sandpiper.ok(['boot', ...flags]);
    expect(await sandpiper.ok(['report', 'unwatched'])).toContain('Files: seen in part.');
  });

  test('a stored report of format 1 opens whole', async () => {
    const samples = path.join(import.meta.dirname, '../fixtures/stored/reports-1');
    cpSync(samples, path.join(sandpiper.home, 'reports'), { recursive: true });
    const { format, ...stored } = JSON.parse(
      readFileSync(path.join(samples, readdirSync(samples)[0]), 'utf8'),
    );
    expect([format, await sandpiper.json(['report', stored.name])]).toEqual([1, stored]);
  });
});
