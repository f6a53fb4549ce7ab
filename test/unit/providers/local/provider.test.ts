import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { findProgram } from '../../../../extension/host/programs';
import { createLocalProvider } from '../../../../extension/providers/local/provider';
import { readFiles, temporaryFolder, writeFiles } from '../../../support/folders';
import { run, screenOf, sh } from '../../../support/processes';
import { operation, providerContext } from '../../../support/provider-context';
import { NOTHING_SHIPPED, programs, setUp } from './set-up';

const terminal = { columns: 80, rows: 24 };
const MODES = [{ isolate: true }, { isolate: false }];

/** Runs something that holds a lock on a file, which shows from outside whether it is alive. */
const holdLock = (name: string) => `flock ${name} sh -c 'echo held ${name}; exec sleep 600'`;

async function isLocked(ref, name: string) {
  const file = path.join(ref.folder, 'local/workspace', name);
  const [code] = await once(spawn('flock', ['-n', file, 'true']), 'exit');
  return code === 1;
}

describe('an isolated sandbox', () => {
  it('runs the toolchains on PATH, and sees nothing that lies beside them', async () => {
    const home = programs({
      '.cargo/bin/cargo':
        '#!/bin/sh\nmkdir -p "$RUSTUP_HOME/update-hashes" && cat "$RUSTUP_HOME/toolchains/name"',
      '.rustup/update-hashes/stable': '',
      '.cargo/credentials.toml': 'SECRET',
      '.cargo/config.toml': 'SECRET',
      '.rustup/toolchains/name': 'rust\n',
      '.nvm/versions/node/v1/bin/npm': '#!/bin/sh\ncat "${0%/*}/../lib/name"',
      '.nvm/versions/node/v1/lib/name': 'node\n',
      '.nvm/versions/node/v1/etc/npmrc': 'SECRET',
      '.pyenv/shims/pip': '#!/bin/sh\n. "$PYENV_ROOT"/pyenv.d/exec/*; exec "$PYENV_ROOT/versions/3/bin/pip"',
      '.pyenv/pyenv.d/exec/pip-rehash.bash': 'touch "$PYENV_ROOT/shims/new" || exit',
      '.pyenv/versions/3/bin/pip': '#!/bin/sh\necho python',
      '.pyenv/versions/3/pip.conf': 'SECRET',
      '.local/bin/.keep': '',
      '.local/share/keyrings/login': 'SECRET',
      'tools/zig/bin/zig': '#!/bin/sh\necho linked',
      'tools/zig/licence-key': 'SECRET',
      'bin/deploy': 'SECRET',
      '.npmrc': 'SECRET',
    });
    symlinkSync(`${home}/tools/zig/bin/zig`, `${home}/.local/bin/zig`);
    vi.stubEnv('HOME', home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const folders = ['.cargo/bin', '.nvm/versions/node/v1/bin', '.pyenv/shims', '.local/bin', 'bin', '.'];
    const PATH = [...folders.map((folder) => path.join(home, folder)), '/usr/bin', '/bin'].join(':');
    const sandbox = await setUp({}, { PATH }).boot();

    expect(await sh(sandbox, 'cargo; npm; pip; zig')).toBe('rust\nnode\npython\nlinked\n');
    const everything = await sh(sandbox, `find ${home} ! -type d -exec cat {} +`);
    expect(everything).toContain('echo python');
    expect(everything).not.toContain('SECRET');
    await expect(sh(sandbox, `touch ${home}/.cargo/bin/new`)).rejects.toThrow('Read-only');
  });

  it('is said to have just the tools that it finds', async () => {
    const home = programs({ '.cargo/bin/cargo': '', 'bin/bun': '', 'opt/deno': '' });
    chmodSync(`${home}/opt/deno`, 0o755);
    symlinkSync(`${home}/opt/deno`, `${home}/.cargo/bin/deno`);
    vi.stubEnv('HOME', home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { provider, boot } = setUp({}, { PATH: `${home}/.cargo/bin:${home}/bin` });
    const { signal } = operation();
    expect((await provider.examine({ isolate: false }, signal)).tools).toEqual(['bun', 'deno', 'cargo']);
    expect((await provider.examine({}, signal)).tools).toEqual(['cargo']);
    const script = 'for tool in bun deno cargo; do command -v $tool; done';
    expect(String((await run(await boot(), ['/bin/sh', '-c', script])).stdout)).toBe(
      `${home}/.cargo/bin/cargo\n`,
    );
  });

  it('has a root of its own, with the system read-only and no privileges', async () => {
    const { boot, ref } = setUp();
    const sandbox = await boot();
    expect(await sh(sandbox, 'pwd; id -un; uname -n; echo ~; ls -A ~')).toBe(
      `/workspace\nsandpiper\n${ref.name}\n/home/sandpiper\n`,
    );
    expect(
      await sh(
        sandbox,
        'for p in / /etc /usr /usr/bin /dev /proc/sys/kernel/core_pattern ~ /tmp /run .; do if [ -w $p ]; then echo $p; fi; done',
      ),
    ).toBe('/home/sandpiper\n/tmp\n/run\n.\n');
    expect(await sh(sandbox, 'ls /etc')).not.toMatch(/^(shadow|ssh|apt)$/m);
    expect(await sh(sandbox, 'grep -E "^(CapEff|NoNewPrivs)" /proc/self/status')).toMatch(
      /^CapEff:\s0+\nNoNewPrivs:\s1\n$/,
    );
  });

  it('refuses to start again without its isolation, and keeps its files', async () => {
    const { context, environment, provider, ref, boot } = setUp();
    await sh(await boot(), 'echo kept > file');
    await provider.stop(ref);
    environment.PATH = temporaryFolder();
    const later = createLocalProvider({ ...context, ...NOTHING_SHIPPED });
    await expect(later.start(ref, operation())).rejects.toMatchObject({
      code: 'refused',
      message: expect.stringContaining('bubblewrap is not installed'),
    });
    expect(await later.find(ref)).toMatchObject([{ state: 'stopped' }]);
    expect(readFiles(path.join(ref.folder, 'local/workspace'))).toEqual({ file: 'kept\n' });
  });
});

describe('without bubblewrap', () => {
  it.each([
    [{}, 'bubblewrap is not installed'],
    [
      { 'bin/bwrap': '#!/bin/sh\necho "bwrap: No luck" >&2; exit 1' },
      'bubblewrap cannot run here (bwrap: No luck)',
    ],
  ])('works, and says why it is not isolated (%#)', async (files, isolation) => {
    const { provider, ref, boot } = setUp({}, { PATH: `${programs(files)}/bin` }, NOTHING_SHIPPED);
    expect(await provider.traits({})).toMatchObject({ isolated: false, isolation });
    const { stdout } = await run(await boot(), ['/bin/sh', '-c', 'echo $PWD $HOME']);
    expect(String(stdout)).toBe(`${ref.folder}/local/workspace ${ref.folder}/local/home\n`);
  });

  it('notices that it was installed, but never calls a running sandbox isolated', async () => {
    const PATH = temporaryFolder();
    const { provider, ref, boot, connect } = setUp({}, { PATH }, NOTHING_SHIPPED);
    await boot();
    symlinkSync(findProgram('bwrap', process.env.PATH), path.join(PATH, 'bwrap'));
    expect(await provider.traits({})).toMatchObject({ isolated: false });
    await provider.stop(ref);
    expect(await provider.traits({})).toMatchObject({ isolated: true });
    await provider.start(ref, operation());
    expect((await connect()).root).toBe('/workspace');
  });
});

describe.each(MODES)('with %o', (options) => {
  it("takes only PATH and the locale from the host's environment", async () => {
    const variables = { PATH: '/usr/bin:/bin', LC_TIME: 'C', E2B_API_KEY: 'key', SSH_AUTH_SOCK: '/socket' };
    const { stdout } = await run(await setUp(options, variables).boot(), ['env']);
    const lines = String(stdout).trim().split('\n');
    const names = lines.map((line) => line.split('=')[0]).sort();
    const own = options.isolate ? ['NPM_CONFIG_GLOBALCONFIG'] : [];
    expect(names).toEqual(['HOME', 'LANG', 'LC_TIME', 'LOGNAME', ...own, 'PATH', 'PWD', 'SHELL', 'USER']);
    expect(String(stdout)).toMatch(/^PATH=(\/home\/sandpiper\/[^:]+:)*\/usr\/bin:\/bin$/m);
  });

  it('hands a process no terminal of another', async () => {
    const sandbox = await setUp(options).boot();
    await sandbox.spawn({ argv: ['cat'], terminal });
    const argv = ['ls', '-l', '/proc/self/fd/'];
    expect(String((await run(sandbox, argv)).stdout)).not.toMatch(/ptmx|pts/);
    expect(String((await run(sandbox, argv, { terminal })).stdout)).not.toContain('ptmx');
  });

  it('loses no byte of a terminal across many links', async () => {
    const { boot, connect } = setUp(options);
    let sandbox = await boot();
    let process = await sandbox.spawn({ argv: ['seq', '200000'], terminal });
    let output = '';
    for (let links = 0; links < 5; links++) {
      await once(process.stdout, 'readable');
      await sandbox.close();
      output += await text(process.stdout);
      sandbox = await connect();
      process = await sandbox.attach(process.id);
    }
    output += await text(process.stdout);
    expect(output === Array.from({ length: 200_000 }, (_, index) => `${index + 1}\r\n`).join('')).toBe(true);
  });

  it('ends background jobs and orphans when it stops', async () => {
    const { provider, ref, boot } = setUp(options);
    const sandbox = await boot();
    const shell = await sandbox.spawn({ argv: sandbox.shell, terminal });
    shell.stdin.write(`nohup ${holdLock('job')} > held &\n`);
    await screenOf(await sandbox.spawn({ argv: ['sh', '-c', `${holdLock('orphan')} &`] })).shows('held');
    await expect.poll(() => sh(sandbox, 'cat held || true')).toContain('held job');
    const locks = () => Promise.all([isLocked(ref, 'job'), isLocked(ref, 'orphan')]);
    expect(await locks()).toEqual([true, true]);
    await provider.stop(ref);
    await expect.poll(locks).toEqual([false, false]);
  });

  it('dies with the service, is found stopped, and starts again with its files', async () => {
    const { context, provider, ref, connect } = setUp(options);
    const contents = `
      import { createLocalProvider } from './extension/providers/local/provider';
      const [context, ref, script] = JSON.parse(process.argv[2]);
      const provider = createLocalProvider({ ...context, environment: () => process.env });
      const operation = { signal: new AbortController().signal, progress() {}, log() {} };
      await provider.create(ref, operation);
      const sandbox = await provider.connect(ref, operation);
      (await sandbox.spawn({ argv: ['sh', '-c', script] })).stdout.pipe(process.stdout);`;
    const outfile = path.join(temporaryFolder(), 'service.mjs');
    const resolveDir = path.resolve(import.meta.dirname, '../../../..');
    buildSync({ stdin: { contents, resolveDir }, bundle: true, platform: 'node', format: 'esm', outfile });
    const request = JSON.stringify([context, ref, `echo kept > file; ${holdLock('lock')}`]);
    const service = spawn(process.execPath, [outfile, request], { stdio: ['ignore', 'pipe', 'inherit'] });
    onTestFinished(() => void service.kill('SIGKILL'));
    await once(service.stdout, 'data');
    expect(await isLocked(ref, 'lock')).toBe(true);

    service.kill('SIGKILL');
    await expect.poll(() => isLocked(ref, 'lock')).toBe(false);
    expect(await provider.find(ref)).toMatchObject([{ state: 'stopped' }]);
    await provider.start(ref, operation());
    expect(await sh(await connect(), 'cat file')).toBe('kept\n');
  });

  it('is found stopped when its agent ends, and starts again', async () => {
    const { provider, ref, boot, connect } = setUp(options);
    const sandbox = await boot();
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'read line; kill $PPID; exec sleep 600'] });
    process.stdin.write('\n');
    expect(await process.ended).toEqual({ kind: 'lost' });
    expect(sandbox.closed.reason).toMatchObject({ code: 'unavailable' });
    expect(await provider.find(ref)).toMatchObject([{ state: 'stopped' }]);
    await provider.start(ref, operation());
    expect(await sh(await connect(), 'echo back')).toBe('back\n');
  });
});

describe('destroying', () => {
  it('ends with a large tree deleted, and so what a killed service left', async () => {
    const { context, provider, ref, boot } = setUp();
    await sh(await boot(), 'for n in $(seq 40); do mkdir $n; (cd $n; touch $(seq 40)); done');
    const discarded = path.join(context.folder, 'discarded');
    writeFiles(discarded, { 'earlier/file': '' });
    await provider.destroy(ref);
    expect(readdirSync(ref.folder)).toEqual([]);
    await provider.finish();
    expect(readdirSync(discarded)).toEqual([]);
  });

  it('removes locked, deep and oddly named trees that are still being written, and follows no link', async () => {
    const outside = temporaryFolder({ file: 'safe' });
    const { provider, ref, boot } = setUp();
    const sandbox = await boot();
    const long = 'd'.repeat(200);
    await sh(
      sandbox,
      `mkdir -p locked/inner && touch locked/inner/file && chmod 0 locked/inner && chmod 500 locked ~
       ln -s ${outside} link && touch "$(printf 'odd\\377')" && mkdir ${long}
       for level in $(seq 30); do mkdir up && mv ${long} up/ && mv up ${long}; done
       setsid sh -c 'while :; do mkdir -p busy/$((n += 1)); done' > /dev/null 2>&1 &`,
    );
    await provider.destroy(ref);
    expect(readdirSync(ref.folder)).toEqual([]);
    expect(readFiles(outside)).toEqual({ file: 'safe' });
  });

  it('leaves alone a sandbox with another id', async () => {
    const { provider, ref, boot } = setUp();
    const sandbox = await boot();
    await provider.destroy({ ...ref, id: 'another' });
    expect(await sh(sandbox, 'echo alive')).toBe('alive\n');
  });

  it('reports a damaged record, and removes nothing', async () => {
    const { provider, ref, boot } = setUp();
    await boot();
    const record = path.join(ref.folder, 'local.json');
    const intact = readFileSync(record);
    writeFileSync(record, '{');
    await expect(provider.find(ref)).rejects.toMatchObject({ code: 'damaged' });
    await expect(provider.destroy(ref)).rejects.toMatchObject({ code: 'damaged' });
    expect(existsSync(path.join(ref.folder, 'local/workspace'))).toBe(true);
    writeFileSync(record, intact);
  });
});

it('reports what the agent said when it cannot start', async () => {
  const bundles = temporaryFolder({ 'local-agent.js': 'console.error("No luck."); process.exit(1)' });
  const context = providerContext({ bundles });
  onTestFinished(context.dispose);
  const provider = createLocalProvider(context);
  const ref = context.newRef(provider, { isolate: false });
  await expect(provider.create(ref, operation())).rejects.toThrow('No luck.');
  expect(await provider.find(ref)).toMatchObject([{ state: 'stopped' }]);
});
