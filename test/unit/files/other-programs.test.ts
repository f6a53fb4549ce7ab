import { lstatSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { firstRevisionFiles } from '../../../extension/agent/first-revision';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { Walk } from '../../../extension/files/disk/walk';
import { Writers } from '../../../extension/files/disk/writers';
import { outcomes, stampOf, write } from '../../support/files-suite';
import { holding } from '../../support/files-suite/sharing';
import { describeWatched } from '../../support/files-suite/watched';
import { temporaryFolder } from '../../support/folders';
import { shellSandbox, shellWorkspace } from '../../support/shell-sandbox';
import { diskWorkspace } from '../../support/sync-scenarios/rig';

describe('a folder with a staging folder', () =>
  describeWatched(() => {
    const { root, run } = diskWorkspace();
    return { run, files: createDiskFiles(root, { staging: temporaryFolder() }) };
  }));

describe('base64', () => describeWatched(() => shellWorkspace()));

test('where there is no /proc, lsof names the writer and passes over a reader', async () => {
  const { root, run } = diskWorkspace();
  await run(': > "the log"; : > read');
  await holding(run, '3>>"the log" 4<read');
  const writers = new Writers(new Walk(root), 'darwin');
  const find = (name: string) => writers.find(`${root}/${name}`, lstatSync(`${root}/${name}`));
  expect([await find('the log'), await find('read')]).toEqual(['sleep', undefined]);
});

describe('an agent of revision 0', () => {
  test('is sent nothing that it does not know, and its shell finds the writers', async () => {
    const sandbox = shellSandbox();
    const disk = createDiskFiles(sandbox.root);
    const sent = [];
    async function apply(changes) {
      for await (const change of changes) sent.push(change);
      return disk.apply(sent);
    }
    const files = firstRevisionFiles({ ...disk, apply }, sandbox);
    await sandbox.run(': > "the log"; : > read');
    await holding(sandbox.run, '3>>"the log" 4<read');
    const guard = async (path) => ({ guard: { stamp: await stampOf(files, path) } });
    expect(
      await outcomes(
        files,
        write('the log', 'new', await guard('the log')),
        write('read', 'new', { ...(await guard('read')), private: true, mtimeMs: 1e12 }),
        { op: 'probe', path: 'the log' },
        { op: 'restrict', path: 'read' },
        { op: 'mkdir', path: 'read', private: true },
      ),
    ).toEqual(['busy', 'ok', 'busy', 'ok', 'exists']);
    expect(sent.map((change) => [change.op, change.private, change.mtimeMs].join())).toEqual([
      'write,,',
      'mkdir,,',
    ]);
  });

  test('tells a private file by its stamp', async () => {
    const modes = [0o100600, 0o100700, 0o100644, 0o100640, 0o100604];
    const stamps = modes.map((mode) => `c--${[...mode.toString(16)].reverse().join('')}-1f-1f`);
    const stat = async () => stamps.map((stamp) => ({ kind: 'file', stamp }));
    const entries = await firstRevisionFiles({ stat }, {}).stat([]);
    expect(entries.map((entry) => entry.private === true)).toEqual([true, true, false, false, false]);
  });
});
