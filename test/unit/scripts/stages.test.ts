import { afterEach, describe, expect, it, vi } from 'vitest';
import { findContainerEngine } from '../../../scripts/container-engine.mjs';
import { Lacking } from '../../../scripts/lacking.mjs';
import { needing, runStages } from '../../../scripts/stages.mjs';
import { needsOn } from '../../../scripts/test-needs.mjs';
import { programs } from '../providers/local/set-up';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  process.exitCode = undefined;
});

const passing = () => vi.fn(async () => ({ ok: true, passed: 1, failed: 0 }));
const lacking = () => Promise.reject(new Lacking('Install a browser.'));

async function run(groups, strict = false) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => undefined);
  await runStages(async () => undefined, groups, [], { strict });
  return { code: process.exitCode, report: log.mock.calls.join('\n') };
}

describe('a stage whose tools are lacking', () => {
  it.each([
    [false, 0],
    [true, 1],
  ])('is named, and the others run (strict: %s, exit code %i)', async (strict, code) => {
    const [first, browser, last] = [passing(), passing(), passing()];
    const result = await run([{ first, browser: needing([lacking], browser) }, { last }], strict);
    expect(result.code).toBe(code);
    expect(result.report).toContain('Could not run browser. Install a browser.');
    expect(result.report).toContain(`2 passed, ${code} failed, not run: browser`);
    expect([first, browser, last].map(({ mock }) => mock.calls.length)).toEqual([1, 0, 1]);
  });

  it('is not mistaken for one whose build is broken', async () => {
    const broken = () => Promise.reject(new Error('A syntax error.'));
    const result = await run([{ lint: passing(), suite: needing([lacking, broken], passing()) }]);
    expect(result).toEqual({ code: 1, report: expect.stringContaining('1 passed, 1 failed') });
  });

  it.each([
    [[lacking], 1],
    [[], 0],
  ])('gives way to its stand-by, and only then', async (needs, runs) => {
    const portable = Object.assign(passing(), { insteadOf: 'all' });
    await run([{ all: needing(needs, passing()), portable }]);
    expect(portable).toHaveBeenCalledTimes(runs);
  });
});

describe('what the stages need', () => {
  const need = (platform, name) => needsOn(platform).browser.find((one) => one.name === name);

  it("is not Debian's browser, on a system that does not offer it", () => {
    const tools = programs({
      'bin/apt-get': '#!/bin/sh\n[ "$1" = --version ]',
      'bin/apt-cache': '#!/bin/sh\n[ "$2" = bash ] && echo "Filename: pool/bash.deb"',
    });
    vi.stubEnv('CHROMIUM', undefined);
    vi.stubEnv('PATH', `${tools}/bin`);
    expect(need('linux', 'chromium')).toThrow('set CHROMIUM');
    vi.stubEnv('PATH', `${tools}/bin:${programs({ 'bin/google-chrome': '' })}/bin`);
    expect(need('linux', 'chromium')).not.toThrow();
  });

  it('is lacking, not broken, on Windows and macOS', async () => {
    await expect(need('win32', 'codeServer')()).rejects.toBeInstanceOf(Lacking);
    expect(need('darwin', 'linuxTools')).toThrow(Lacking);
  });
});

describe('the engine that builds the guest image', () => {
  const failing = (words) => `#!/bin/sh\necho '${words}' >&2; exit 1`;
  const DENIED = failing('permission denied while trying to connect to the Docker daemon socket');

  it.each([
    ['linux', { 'bin/docker': DENIED }, 'usermod -aG docker'],
    ['linux', { 'bin/docker': failing('Cannot connect to the Docker daemon') }, 'systemctl start docker'],
    ['darwin', { 'bin/docker': DENIED }, 'Start Docker Desktop'],
    ['darwin', { 'bin/podman': failing('Cannot connect to Podman') }, 'podman machine start'],
  ])('has its remedy on %s, if it is installed and does not answer', (platform, files, remedy) => {
    vi.stubEnv('PATH', `${programs(files)}/bin`);
    expect(findContainerEngine(platform)).toEqual({ obstacles: [expect.stringContaining(remedy)] });
  });

  it('is the one that answers', () => {
    vi.stubEnv('PATH', `${programs({ 'bin/podman': failing('no'), 'bin/docker': '#!/bin/sh' })}/bin`);
    expect(findContainerEngine()).toEqual({ engine: 'docker', obstacles: [] });
  });
});
