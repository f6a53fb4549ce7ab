// Real SQLite, by way of Python, on both sides of each transport.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { exportFiles } from '../../extension/sync/export';
import { temporaryFolder } from '../support/folders';
import { shellWorkspace } from '../support/shell-sandbox';
import { createRig, diskWorkspace, shellIn } from '../support/sync-scenarios/rig';
import { THOROUGH } from '../support/thorough';

const SHELL = `
import sqlite3, sys
db = sqlite3.connect('app.db', isolation_level=None)
for line in sys.stdin: print(*(row[0] for row in db.execute(line).fetchall()), flush=True)
db.close()`;

function connect(cwd: string) {
  const child = spawn('python3', ['-c', SHELL], { cwd, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ask = async (sql: string) => (child.stdin.write(`${sql}\n`), (await lines.next()).value);
  return {
    ask,
    add: (who: string, rows = 1) =>
      ask(
        `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${rows}) insert into t select '${who}', randomblob(3000) from n`,
      ),
    close: () => (child.stdin.end(), exited),
    crash: () => (child.kill('SIGKILL'), exited),
  };
}

/** Opens and closes the database, which must be sound, and counts its rows by who wrote them. */
async function rowsIn(cwd: string) {
  const db = connect(cwd);
  expect(await db.ask('pragma integrity_check')).toBe('ok');
  const rows = await db.ask(`select who || ':' || count(*) from t group by who`);
  await db.close();
  return rows;
}

describe.each([
  ['disk', 'local', diskWorkspace],
  ['base64', 'sandbox', shellWorkspace],
  ...(THOROUGH
    ? [
        ['disk', 'sandbox', diskWorkspace],
        ['base64', 'local', shellWorkspace],
      ]
    : []),
])('over %s, with the app on the %s side', (_, appSide, makeWorkspace) => {
  const otherSide = appSide === 'local' ? 'sandbox' : 'local';

  async function start(journal: string, settings = {}) {
    const workspace = makeWorkspace();
    const rig = await createRig(workspace, { a: '', b: '', c: '' }, settings);
    const [here, there] = appSide === 'local' ? [rig.folder, workspace.root] : [workspace.root, rig.folder];
    const app = connect(here);
    await app.ask(`pragma journal_mode=${journal}`);
    await app.ask('create table t(who, b)');
    await app.add('app', 10);
    await rig.sync.sync();
    return { rig, app, here, there };
  }

  test.each(['wal', 'delete', 'persist'])(
    'a reader sees its commits and causes no conflict (%s)',
    async (journal) => {
      const { rig, app, here, there } = await start(journal);
      expect(readdirSync(there).sort()).toEqual(['a', 'app.db', 'b', 'c']);
      expect(await rowsIn(there)).toBe('app:10');
      await app.add('app', 1500);
      await app.add('app');
      expect(await rig.sync.sync()).toMatchObject({ pending: [], failed: [], skipped: [] });
      expect(await rowsIn(there)).toBe('app:1511');
      await app.close();
      expect(await rig.sync.sync()).toMatchObject({ toLocal: 0, toSandbox: 0, pending: [] });
      expect(await rowsIn(here)).toBe('app:1511');
    },
  );

  test.each(['wal', 'delete'])(
    'a change waits for it, and each side keeps its own rows (%s)',
    async (journal) => {
      const { rig, app, here, there } = await start(journal);
      const other = connect(there);
      await other.add('other');
      await other.close();
      const { failed } = await rig.sync.sync();
      expect(failed).toEqual([
        { path: 'app.db', side: otherSide, reason: expect.stringContaining('by python3') },
      ]);
      expect(rig.sync.status.phase).not.toBe('idle');

      await app.add('app', 5);
      await rig.sync.sync();
      expect(rig.pending()).toEqual(['conflict modify app.db']);
      await expect(rig.sync.decide(otherSide, [{ path: 'app.db' }])).rejects.toThrow('by python3');
      await app.close();
      expect([await rowsIn(here), await rowsIn(there)]).toEqual(['app:15', 'app:10 other:1']);
    },
  );

  test('the loser of a conflict goes whole, and its log with it to the trash', async () => {
    const { rig, app, here, there } = await start('wal');
    const other = connect(there);
    await Promise.all([app.add('app', 5), other.add('other', 2)]);
    await Promise.all([app.crash(), other.crash()]);
    await rig.sync.sync();
    expect(rig.pending()).toEqual(['conflict modify app.db']);
    await rig.sync.decide(otherSide, [{ path: 'app.db' }]);
    expect([await rowsIn(here), await rowsIn(there)]).toEqual(['app:10 other:2', 'app:10 other:2']);
    await shellIn(rig.trashRoot, 'cp "$(grep -rl "^SQLite format" .)" app.db');
    expect(await rowsIn(rig.trashRoot)).toBe('app:15');
  });

  test('half a transaction stays where it is', async () => {
    const { rig, app, here, there } = await start('delete');
    for (const sql of ['pragma cache_size=2', 'begin', `update t set who = 'half'`]) await app.ask(sql);
    await app.add('half', 100);
    await app.crash();
    const { skipped } = await rig.sync.sync();
    expect(skipped).toEqual([
      { path: 'app.db', side: appSide, reason: expect.stringContaining('unfinished') },
    ]);
    expect([await rowsIn(there), await rowsIn(here)]).toEqual(['app:10', 'app:10']);
    expect(await rig.sync.sync()).toMatchObject({ pending: [], skipped: [] });
  });

  test('a log that outlived its database neither travels nor meets a new one', async () => {
    const { rig, app, here, there } = await start('wal');
    await app.add('stale', 3);
    await app.crash();
    await shellIn(here, 'rm app.db');
    const other = connect(there);
    await other.add('other');
    await other.close();
    await rig.sync.sync();
    expect([await rowsIn(here), await rowsIn(there)]).toEqual(['app:10 other:1', 'app:10 other:1']);
    expect(readdirSync(there).sort()).toEqual(['a', 'app.db', 'b', 'c']);
  });

  test('a deletion waits for it, and then takes the side files too', async () => {
    const { rig, app, here, there } = await start('wal', { watch: true });
    await shellIn(there, 'rm app.db');
    expect((await rig.sync.sync()).failed).toMatchObject([{ path: 'app.db' }]);
    await app.crash();
    await vi.waitFor(() => expect(readdirSync(here).sort()).toEqual(['a', 'b', 'c']), 15_000);
  });

  test.each(['wal', 'delete'])(
    'while it goes on writing, the other side reads only sound states (%s)',
    async (journal) => {
      const { rig, app, here, there } = await start(journal, { watch: true });
      for (let round = 0; round < 8; round++) {
        const syncing = rig.sync.sync();
        for (let commits = 0; commits < 5; commits++) await app.add('app', 40);
        const [rows] = await Promise.all([rowsIn(there), syncing]);
        expect(Number(rows.split(':')[1]) % 40).toBe(10);
      }
      await app.close();
      expect(await rig.sync.sync()).toMatchObject({ pending: [], failed: [] });
      expect([await rowsIn(here), await rowsIn(there)]).toEqual(['app:1610', 'app:1610']);
    },
  );
});

describe('restoring a database', () => {
  /** The history holds my first 10 rows, and an app here has 5 more in its log. */
  async function replaced() {
    const workspace = diskWorkspace();
    const rig = await createRig(workspace, { note: 'mine' });
    const first = connect(rig.folder);
    for (const sql of ['pragma journal_mode=wal', 'create table t(who, b)']) await first.ask(sql);
    await first.add('app', 10);
    await first.close();
    await rig.sync.sync();
    const other = connect(workspace.root);
    await other.add('other', 50);
    await other.close();
    await workspace.run('printf theirs > note');
    await rig.sync.sync();
    const app = connect(rig.folder);
    await app.add('later', 5);
    return { rig, app };
  }

  test('asks about rows that are only in its log, takes that log away, and can be taken back', async () => {
    const { rig, app } = await replaced();
    await app.crash();
    expect(await rig.undo()).toMatchObject({ outcome: 'would-replace', edited: ['app.db'] });
    await rig.undo({ force: true });
    expect(await rowsIn(rig.folder)).toBe('app:10');
    const [newest] = (await rig.history().list()).entries;
    await rig.history().restore([newest!.id]);
    expect(await rowsIn(rig.folder)).toBe('app:10 later:5 other:50');
  });

  test('names the program that has it open, and restores no other file meanwhile', async () => {
    const { rig } = await replaced();
    await expect(rig.undo({ force: true })).rejects.toThrow(/"app.db" could not be restored.*by python3/);
    expect(rig.localFiles().note).toBe('theirs');
  });
});

test('a log that claims a size which its pages cannot give stays where it is', async () => {
  const workspace = diskWorkspace();
  const rig = await createRig(workspace);
  const app = connect(workspace.root);
  for (const sql of ['pragma journal_mode=wal', 'create table t(who, b)']) await app.ask(sql);
  await app.crash();
  const file = path.join(workspace.root, 'app.db-wal');
  const log = readFileSync(file).subarray(0, 32 + 24 + 4096);
  // The first frame becomes a commit of 10,000 pages, with a checksum that goes on from the header's.
  log.writeUInt32BE(10_000, 36);
  const summed = Buffer.concat([log.subarray(32, 40), log.subarray(56)]);
  let [first, second] = [log.readUInt32BE(24), log.readUInt32BE(28)];
  for (let at = 0; at < summed.length; at += 8) {
    first = (first + summed.readUInt32LE(at) + second) >>> 0;
    second = (second + summed.readUInt32LE(at + 4) + first) >>> 0;
  }
  log.writeUInt32BE(first, 48);
  log.writeUInt32BE(second, 52);
  writeFileSync(file, log);
  await rig.sync.sync();
  expect(rig.skipped()).toEqual(['sandbox app.db']);
  expect(readdirSync(rig.folder)).toEqual([]);
});

describe('saving a database that is listed by its own name alone', () => {
  async function start(journal: string) {
    const workspace = diskWorkspace();
    const app = connect(workspace.root);
    for (const sql of [`pragma journal_mode=${journal}`, 'create table t(who, b)']) await app.ask(sql);
    await app.add('app', 10);
    async function saved(files = workspace.files) {
      const folder = temporaryFolder();
      const { failed } = await exportFiles(files, createDiskFiles(folder), ['app.db'], { lastChance: true });
      expect(failed).toEqual([]);
      return rowsIn(folder);
    }
    return { workspace, app, saved };
  }

  test('keeps the journal that takes half a transaction back', async () => {
    const { app, saved } = await start('delete');
    for (const sql of ['pragma cache_size=2', 'begin', `update t set who = 'half'`]) await app.ask(sql);
    await app.add('half', 100);
    await app.crash();
    expect(await saved()).toBe('app:10');
  });

  test('keeps the rows in its log, also if that is moved into it meanwhile', async () => {
    const { workspace, app, saved } = await start('wal');
    expect(await saved()).toBe('app:10');
    let isFirst = true;
    async function* read(paths: readonly string[]) {
      for (const one of paths) {
        yield* workspace.files.read([one]);
        if (!isFirst) continue;
        isFirst = false;
        await app.ask('pragma wal_checkpoint(truncate)');
        await app.add('later');
      }
    }
    expect(await saved({ ...workspace.files, read })).toBe('app:10 later:1');
  });
});

test('files that only have the name of a side file travel', async () => {
  const files = {
    travel: 'x'.repeat(512),
    'travel-journal': 'Day one',
    'dry-wal': 'plaster',
    'lone-shm': '',
  };
  const rig = await createRig(diskWorkspace(), files);
  await rig.sync.sync();
  expect(await rig.sandboxFiles()).toEqual(files);
});

test("an ignored database's side files stay with it", async () => {
  const workspace = diskWorkspace();
  const rig = await createRig(workspace, { '.gitignore': '*.db', 'data/keep': '' });
  const app = connect(path.join(rig.folder, 'data'));
  for (const sql of ['pragma journal_mode=wal', 'create table t(who, b)']) await app.ask(sql);
  for (let pass = 0; pass < 2; pass++)
    expect(await rig.sync.sync()).toMatchObject({ skipped: [], failed: [] });
  expect(await workspace.run('ls data')).toBe('keep\n');
});
