import { describe, expect, onTestFinished, test } from 'vitest';
import { outcomes, scanned, type Setup, stampOf, texts, write, type Workspace } from './helpers';

/** Starts a `sleep` with these redirections. Returns once it runs, with the way to end it. */
export async function holding(run: Workspace['run'], redirections: string) {
  const pid = (await run(`exec ${redirections}; sleep 60 </dev/null >/dev/null 2>&1 & echo $!`)).trim();
  await run(`until grep -q sleep /proc/${pid}/comm; do sleep 0.01; done`);
  let ending;
  const end = () => (ending ??= run(`kill ${pid}; while [ -e /proc/${pid}/fd/0 ]; do sleep 0.01; done`));
  onTestFinished(async () => void (await end()));
  return end;
}

export function describeSharing(setup: Setup) {
  describe('beside other programs', () => {
    test('a file that is open for writing is neither replaced nor removed, and one that is read is', async () => {
      const { files, run } = await setup();
      await run('printf old > log; printf old > read');
      const end = await holding(run, '3>>log 4<read');
      const [log, read] = [{ stamp: await stampOf(files, 'log') }, { stamp: await stampOf(files, 'read') }];
      const busy = { problem: 'busy', program: 'sleep' };
      expect(
        await files.apply([
          write('log', 'new', { guard: log }),
          { op: 'link', path: 'log', guard: log, target: 'read' },
          { op: 'remove', path: 'log', guard: log },
          { op: 'probe', path: 'log' },
          { op: 'probe', path: 'read' },
          { op: 'probe', path: 'gone' },
          write('read', 'new', { guard: read }),
        ]),
      ).toEqual([busy, busy, busy, busy, {}, {}, { entry: expect.anything() }]);
      expect(await texts(files, ['log', 'read'])).toEqual(['old', 'new']);
      await end();
      expect(await outcomes(files, write('log', 'new', { guard: log }))).toEqual(['ok']);
    });

    test('what is private is shown so, made so, and never opened up', async () => {
      const { files, run } = await setup();
      await run(
        'umask 022; : > open; : > later; mkdir shut; umask 077; : > secret; mkdir vault; ln -s open link',
      );
      const listed = (await scanned(files, ['']))[''];
      expect(
        Object.keys(listed)
          .filter((name) => listed[name].private)
          .sort(),
      ).toEqual(['secret', 'vault']);
      expect(
        await outcomes(
          files,
          write('new', 'a', { guard: 'absent', private: true, executable: true }),
          write('open', 'a', { guard: { stamp: listed.open.stamp }, private: true }),
          write('secret', 'a'),
          { op: 'mkdir', path: 'folder', private: true },
          { op: 'restrict', path: 'later' },
          { op: 'restrict', path: 'shut' },
          { op: 'restrict', path: 'link' },
        ),
      ).toEqual(['ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'not-file']);
      expect(await run('echo $(stat -c %a new open secret folder later shut)')).toBe(
        '700 600 600 700 600 700\n',
      );
    });

    test('a write can give its file a time, and its stamp is trusted', async () => {
      const { files, run } = await setup();
      const [{ entry }] = await files.apply([write('file', 'a', { guard: 'absent', mtimeMs: 1e12 })]);
      expect(entry).toMatchObject({ mtimeMs: 1e12, racy: false, stamp: await stampOf(files, 'file') });
      expect(await run('stat -c %Y file')).toBe('1000000000\n');
    });
  });
}
