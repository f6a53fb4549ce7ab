import { readdirSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { Volume } from '../../extension/files/disk/volume';
import { exportFiles } from '../../extension/sync/export';
import { foreignDisk, type DiskKind } from '../support/disk-images';
import { readFiles, temporaryFolder, writeFiles } from '../support/folders';
import { diskWorkspace, rigAt } from '../support/sync-scenarios/rig';

async function rigOn(kind: DiskKind, files = {}) {
  const disk = foreignDisk(kind);
  writeFiles(disk.folder, files);
  const rig = await rigAt(disk.folder, diskWorkspace());
  const executables = async () =>
    (await rig.inSandbox('find . -type f -perm -100 | sort')).split('\n').filter(Boolean);
  return Object.assign(rig, { disk, executables });
}

const reasons = ({ skipped }) => skipped.map(({ path, reason }) => `${path} ${reason}`);

describe.each(['exFAT', 'NTFS'] as const)('on %s', (kind) => {
  test('a name that the disk refuses is skipped with its reason, and blocks nothing', async () => {
    const rig = await rigOn(kind);
    await rig.inSandbox('mkdir "why?"; printf 1 > a:b; printf 2 > "why?/inside"; printf 3 > fine');
    for (let pass = 0; pass < 2; pass++) {
      const report = await rig.sync.sync();
      expect(report.failed).toEqual([]);
      expect(reasons(report)).toEqual(
        ['a:b', 'why?', 'why?/inside'].map((name) => `${name} has a name that this computer cannot hold`),
      );
    }
    expect(rig.sync.status.phase).toBe('idle');
    expect(readdirSync(rig.folder)).toEqual(['fine']);
    await rig.inSandbox('mv a:b a-b');
    await rig.sync.sync();
    expect(rig.localFiles()).toEqual({ 'a-b': '1', fine: '3' });
  });

  test('edits within one tick of its clock all travel, in both directions', async () => {
    const rig = await rigOn(kind, { here: '0', there: '0', gone: '0' });
    for (const text of ['1', '2', '3']) {
      await rig.atHome(`printf ${text} > here`);
      await rig.sync.sync();
      expect((await rig.sandboxFiles()).here).toBe(text);
    }
    await rig.inSandbox('printf 4 > there; rm gone');
    expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [], failed: [] });
    expect(rig.localFiles()).toEqual({ here: '3', there: '4' });
  });
});

describe.each(['exFAT', 'NTFS that shows no execute bit'] as const)('on %s', (kind) => {
  test("the modes that it shows never reach the sandbox, and the sandbox's outlast a remount", async () => {
    const rig = await rigOn(kind, { notes: 'text', script: '#!/bin/sh\n' });
    await rig.inSandbox('printf 1 > tool; chmod +x tool; printf 2 > plain');
    await rig.sync.sync();
    expect(await rig.executables()).toEqual(['./script', './tool']);
    await rig.sync.disconnect();
    rig.disk.remount();
    await rig.restart();
    await rig.atHome('printf edited > tool');
    await rig.inSandbox('printf edited > plain; printf "#!/bin/bash" > script');
    expect(await rig.sync.sync()).toEqual({ toSandbox: 1, toLocal: 2, pending: [], skipped: [], failed: [] });
    expect(await rig.executables()).toEqual(['./script', './tool']);
    await rig.restart();
    expect(await rig.undo()).toEqual(['plain', 'script']);
  });
});

test('exFAT has no links, so one is skipped and not tried for ever', async () => {
  const rig = await rigOn('exFAT', { a: '1' });
  await rig.inSandbox('ln -s a link');
  const report = await rig.sync.sync();
  expect(report.failed).toEqual([]);
  expect(reasons(report)).toEqual([expect.stringMatching(/^link is a link.*exFAT.*Developer Mode/)]);
  expect(readdirSync(rig.folder)).toEqual(['a']);
  expect(await rig.inSandbox('readlink link')).toBe('a\n');
});

test('an export to exFAT skips a link, and the last one before a destroy saves it as text', async () => {
  const workspace = diskWorkspace();
  await workspace.run('printf 1 > a; ln -s a link');
  const [first, last] = [foreignDisk('exFAT').folder, foreignDisk('exFAT').folder];
  const exported = (folder, options) =>
    exportFiles(workspace.files, createDiskFiles(folder), undefined, options);
  expect(await exported(first, {})).toMatchObject({ files: 1, skipped: [{ path: 'link' }], failed: [] });
  expect(await exported(last, { lastChance: true })).toMatchObject({ failed: [], linksAsText: ['link'] });
  expect(readFiles(last)).toEqual({ a: '1', link: 'a\n' });
});

test('NTFS holds links', async () => {
  const rig = await rigOn('NTFS', { a: '1' });
  await rig.inSandbox('ln -s a link');
  await rig.sync.sync();
  expect(readlinkSync(path.join(rig.folder, 'link'))).toBe('a');
  expect(await rig.sync.sync()).toMatchObject({ toLocal: 0, toSandbox: 0, skipped: [] });
});

test('on exFAT, names that differ in case overwrite nothing, and a change of case travels', async () => {
  const rig = await rigOn('exFAT', { readme: 'mine', 'src/a': 'mine', old: 'kept' });
  await rig.sync.sync();
  await rig.inSandbox('printf theirs > README; mkdir SRC; printf theirs > SRC/a; mv old OLD');
  const report = await rig.sync.sync();
  expect(report.failed).toEqual([]);
  expect(reasons(report)).toContain('README has a name that this computer cannot tell from "readme"');
  expect(rig.skipped()).toContain('sandbox SRC');
  expect(rig.localFiles()).toEqual({ readme: 'mine', 'src/a': 'mine', OLD: 'kept' });
});

test('a name that the disk would list in other letters is skipped, and keeps its own in the sandbox', async () => {
  const rig = await rigOn('NTFS that ignores case');
  await rig.inSandbox('printf 1 > Main.java; printf 2 > lower');
  await rig.sync.sync();
  expect(reasons(await rig.sync.sync())).toEqual(['Main.java has a name that this computer cannot hold']);
  expect(await rig.sandboxFiles()).toEqual({ 'Main.java': '1', lower: '2' });
  expect(rig.localFiles()).toEqual({ lower: '2' });
});

test('each platform finds out what a disk keeps, and leaves nothing on it', () => {
  const [own, { folder }] = [temporaryFolder(), foreignDisk('exFAT')];
  const keepsModes = (root, platform) => new Volume(root, platform).traits().keepsModes;
  for (const platform of ['linux', 'darwin'])
    expect([keepsModes(own, platform), keepsModes(folder, platform)]).toEqual([true, false]);
  expect(keepsModes(own, 'win32')).toBe(false);
  expect(readdirSync(folder)).toEqual([]);
});
