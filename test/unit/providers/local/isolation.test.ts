import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProgram } from '../../../../extension/host/programs';
import { diagnose } from '../../../../extension/providers/local/isolation/obstacles';
import { createLocalProvider } from '../../../../extension/providers/local/provider';
import { DIST } from '../../../support/cli';
import { temporaryFolder } from '../../../support/folders';
import { run, sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';
import { NOTHING_SHIPPED, programs, setUp } from './set-up';

const BWRAP = findProgram('bwrap', process.env.PATH);

/** A PATH whose bwrap is the real one, after `script` has had its way with the arguments. */
function tampered(script: string) {
  return `${programs({ 'bin/bwrap': `#!/bin/bash\n${script}\nexec ${BWRAP} "$@"` })}/bin:/usr/bin:/bin`;
}

describe('the shipped bubblewrap', () => {
  it("is passed over while the system's works", async () => {
    const { boot, log } = setUp();
    await boot();
    expect(log[0]).toContain("Isolated by bubblewrap (the system's)");
  });

  it.each([
    ['has none', () => temporaryFolder()],
    ['has one that fails', () => tampered('exit 1')],
  ])('isolates where the system %s, even without its executable bit', async (_case, searchPath) => {
    const installation = temporaryFolder();
    const shipped = path.join(installation, 'bubblewrap', process.arch);
    cpSync(path.join(DIST, 'bubblewrap', process.arch), shipped, { recursive: true });
    for (const name of readdirSync(shipped)) chmodSync(path.join(shipped, name), 0o644);
    const { boot, log, context } = setUp({}, { PATH: searchPath() }, { installation: () => installation });
    const { stdout } = await run(await boot(), ['/bin/cat', '/proc/1/maps']);
    expect(log[0]).toContain("Isolated by bubblewrap (Sandpiper's own)");
    const libraries = String(stdout).match(/\/\S+\.so\S*/g);
    expect(libraries.filter((library) => !library.startsWith(context.folder))).toEqual([]);
  });

  it('comes with its licence and the way to its source', () => {
    const notices = readFileSync(path.join(DIST, 'bubblewrap', process.arch, 'NOTICES.txt'), 'utf8');
    expect(notices).toMatch(/apt-get source bubblewrap=\d[^]*GNU LESSER GENERAL PUBLIC LICENSE/);
  });
});

it('makes do with a bubblewrap that cannot size a folder, and says so', async () => {
  const PATH = tampered(
    '[[ " $* " = *" --size "* ]] && { echo "bwrap: Unknown option --size" >&2; exit 1; }',
  );
  const { boot, log } = setUp({}, { PATH }, NOTHING_SHIPPED);
  expect((await boot()).root).toBe('/workspace');
  expect(log.at(-1)).toContain('older than 0.7');
});

describe('the canaries', () => {
  // Each opens the sandbox only to what the test made: its own folder, or the canary's port on loopback.
  it.each([
    ['network', 'set -- "$1" --share-net "${@:2}"'],
    [
      'files',
      'canary=${@: -2:1}; for word; do shift; [[ $word = --remount-ro && ! $done ]] && ' +
        '{ done=1; set -- "$@" --ro-bind-try "$canary" "$canary"; }; set -- "$@" "$word"; done',
    ],
  ])(
    "stop a sandbox that reaches this computer's %s, and it is not called isolated",
    async (what, script) => {
      const { provider, ref, boot, log } = setUp({}, { PATH: tampered(script) });
      const message = expect.stringContaining(`from this computer's ${what}.`);
      await expect(boot()).rejects.toMatchObject({ code: 'refused', message });
      expect(log.join('\n')).not.toContain('Isolated');
      expect(await provider.find(ref)).toMatchObject([{ state: 'stopped' }]);
      expect(await provider.traits({})).toMatchObject({ isolated: false });
      expect((await provider.examine({}, operation().signal)).problem.summary).toEqual(message);
    },
  );

  it('are tried at every start', async () => {
    const { provider, ref, boot } = setUp(
      {},
      { PATH: tampered('[ -e "${@: -2:1}.open" ] && set -- "$1" --share-net "${@:2}"') },
    );
    await sh(await boot(), 'true');
    await provider.stop(ref);
    const canary = path.join(ref.folder, 'local/canary');
    cpSync(canary, `${canary}.open`);
    await expect(provider.start(ref, operation())).rejects.toMatchObject({ code: 'refused' });
  });
});

it.each([
  [{ 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' }, 'AppArmor', 'bwrap-userns-restrict'],
  [{ 'proc/sys/kernel/unprivileged_userns_clone': '0\n' }, 'userns_clone is 0', 'userns_clone=1'],
  [
    { '.dockerenv': '', 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' },
    'container',
    'seccomp',
  ],
  [{ 'proc/sys/kernel/unprivileged_userns_clone': '1\n' }, 'uid map', 'administrator'],
])('names the remedy on a system with %o', (files, obstacle, remedy) => {
  expect(diagnose('bwrap: setting up uid map: Permission denied', temporaryFolder(files))).toEqual({
    obstacle: expect.stringContaining(obstacle),
    remedy: expect.stringContaining(remedy),
  });
});

it.each([
  ['vscode (unconfined)', {}, true],
  ['snap.code.code (complain)', {}, true],
  ['unconfined', {}, false],
  ['vscode (unconfined)', { 'etc/apparmor.d/bwrap-userns-restrict': '' }, false],
  ['vscode (unconfined)', { 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '0\n' }, false],
])(
  'under the AppArmor profile %s and %o, warns that isolation depends on it: %s',
  async (profile, files, warns) => {
    const root = temporaryFolder({
      'proc/self/attr/current': `${profile}\n`,
      'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n',
      ...files,
    });
    const provider = createLocalProvider(setUp().context, { platform: 'linux', root });
    const { notes } = await provider.examine({}, operation().signal);
    expect(notes.some((note) => /ordinary terminal.*bwrap-userns-restrict/.test(note))).toBe(warns);
  },
);
