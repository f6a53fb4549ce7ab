import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { bytesOf, problemsOf, scanned, type Setup, stampOf, texts } from './helpers';

export function describeLooking(setup: Setup) {
  describe('scan and stat', () => {
    test('describe the direct children of each folder, and nothing below them', async () => {
      const { files, run } = await setup();
      await run(`mkdir -p sub/deep empty; printf abc > file; : > .hidden; : > sub/deep/far; : > tool; chmod 755 tool
        ln -s ../nowhere sub/link; mkfifo pipe; TZ=UTC touch -t 200109090146.40 file`);
      const found = await scanned(files, ['', 'sub', 'empty']);
      const stamped = { stamp: expect.any(String), racy: expect.any(Boolean) };
      const file = { kind: 'file', size: 0, mtimeMs: expect.any(Number), executable: false, ...stamped };
      const folder = { kind: 'folder', mtimeMs: expect.any(Number) };
      const link = { kind: 'link', target: '../nowhere', ...stamped };
      expect(found).toEqual({
        '': {
          file: { ...file, size: 3, mtimeMs: 1e12 },
          '.hidden': file,
          tool: { ...file, executable: true },
          pipe: { kind: 'special' },
          sub: folder,
          empty: folder,
        },
        sub: { deep: folder, link },
        empty: {},
      });
      expect(await files.stat(['sub/link', 'gone', '', 'file', 'pipe', 'file', 'sub', 'gone/x'])).toEqual([
        { ...link, stamp: found.sub.link.stamp },
        { problem: 'absent' },
        expect.objectContaining(folder),
        { ...found[''].file, racy: expect.any(Boolean) },
        { kind: 'special' },
        { ...found[''].file, racy: expect.any(Boolean) },
        expect.objectContaining(folder),
        { problem: 'absent' },
      ]);
    });

    test('tell trouble with one folder and go on', async () => {
      const { files, run } = await setup();
      await run(': > file; mkdir good');
      expect(await scanned(files, ['gone', 'file', 'file/x', 'gone/x', 'good'])).toEqual({
        gone: 'absent',
        file: 'not-folder',
        'file/x': 'not-folder',
        'gone/x': 'absent',
        good: {},
      });
    });

    test('list a large folder whole', async () => {
      const { files, run } = await setup();
      await run('i=0; while [ $i -lt 1200 ]; do : > f$i; i=$((i+1)); done');
      expect(Object.keys((await scanned(files, ['']))[''])).toHaveLength(1200);
    });

    test('call a name or a target that is not UTF-8 unreadable', async () => {
      const { files, run } = await setup();
      await run(`: > "$(printf 'bad\\377')"; ln -s "$(printf '\\377')" link; : > good`);
      const { good, link, ...rest } = (await scanned(files, ['']))[''];
      expect(good.kind).toBe('file');
      expect([link, ...Object.values(rest)]).toEqual([{ kind: 'unreadable' }, { kind: 'unreadable' }]);
    });

    test('never take what permissions hide for empty or absent', async () => {
      const { files, run } = await setup();
      const allowed = await run(
        'mkdir shut; echo a > shut/f; echo a > file; chmod 0 shut file; cat file || :',
      );
      const listing = (await scanned(files, ['shut'])).shut;
      const contents = await texts(files, ['file', 'shut/f']);
      await run('chmod 700 shut');
      // Nothing is hidden from root.
      expect(listing).toEqual(allowed ? { f: expect.anything() } : 'denied');
      expect(contents).toEqual(Array(2).fill(allowed || { problem: 'denied' }));
    });
  });

  describe('a stamp', () => {
    test('stops being racy, and stays the same through a read', async () => {
      const { files, run } = await setup();
      await run('echo a > file');
      await expect.poll(async () => (await files.stat(['file']))[0].racy).toBe(false);
      const stamp = await stampOf(files, 'file');
      for await (const answer of files.read(['file'])) expect(answer.entry).toMatchObject({ stamp, size: 2 });
      expect(await stampOf(files, 'file')).toBe(stamp);
    });

    test('changes with a same-size edit whose mtime was put back, and with the mode', async () => {
      const { files, run } = await setup();
      await run('for f in edited chmodded; do echo a > $f; touch -t 200101010000 $f; done');
      await expect.poll(async () => (await files.stat(['chmodded']))[0].racy).toBe(false);
      const before = await files.stat(['edited', 'chmodded']);
      await run('echo b > edited; touch -t 200101010000 edited; chmod +x chmodded');
      const after = await files.stat(['edited', 'chmodded']);
      expect(after.map(({ stamp }, index) => stamp === before[index].stamp)).toEqual([false, false]);
    });

    test('is racy wherever the next edit leaves it as it is', async () => {
      const { files, run } = await setup();
      let last;
      for (const letter of 'abcdef') {
        await run(`echo ${letter} > file; touch -t 200101010000 file`);
        const [entry] = await files.stat(['file']);
        expect(last?.stamp !== entry.stamp || last.racy).toBe(true);
        last = entry;
      }
    });
  });

  describe('read', () => {
    test('answers in order, and opens nothing but regular files', async () => {
      const { files, run } = await setup();
      await run(
        `printf 'a\\r\\n\\0b' > file; : > empty; mkdir folder; mkfifo pipe; ln -s file link; ln file twin`,
      );
      const notFile = { problem: 'not-file' };
      expect(
        await texts(files, ['file', 'gone', 'pipe', 'empty', 'folder', 'link', '', 'twin', 'file']),
      ).toEqual([
        'a\r\n\0b',
        { problem: 'absent' },
        notFile,
        '',
        notFile,
        notFile,
        notFile,
        'a\r\n\0b',
        'a\r\n\0b',
      ]);
    });

    test('gives a large file exactly, and drops what is left unread', async () => {
      const { files, run } = await setup();
      const sum = await run('head -c 2500001 /dev/urandom > big; echo small > small; md5sum < big');
      const answers = files.read(['big', 'small', 'big', 'big', 'small'])[Symbol.asyncIterator]();
      const next = async () => (await answers.next()).value.content;
      await next();
      expect(String(await bytesOf(await next()))).toBe('small\n');
      for await (const chunk of await next()) if (chunk.length > 0) break;
      expect(
        createHash('md5')
          .update(await bytesOf(await next()))
          .digest('hex'),
      ).toBe(sum.slice(0, 32));
      expect(String(await bytesOf(await next()))).toBe('small\n');
      expect((await answers.next()).done).toBe(true);
    });

    test('can be left half way, and lets other calls through meanwhile', async () => {
      const { files, run } = await setup();
      await run('head -c 1500000 /dev/zero > big; echo small > small');
      for await (const answer of files.read(['big', 'big'])) {
        expect(answer.entry.size).toBe(1_500_000);
        expect(problemsOf(await files.stat(['small']))).toEqual(['ok']);
        break;
      }
      expect(await texts(files, ['small'])).toEqual(['small\n']);
    });

    test('never gives a mixture of two versions', async () => {
      const { files, run } = await setup();
      await run('head -c 6000000 /dev/zero > big');
      const results = [];
      for await (const answer of files.read(['big'])) {
        await run('printf x | dd of=big bs=1 seek=5999990 conv=notrunc 2>/dev/null');
        results.push(
          await bytesOf(answer.content).then(
            (bytes) => `${bytes.length} ${bytes.indexOf('x')}`,
            (error) => error.problem,
          ),
        );
      }
      expect([['6000000 -1'], ['changed']]).toContainEqual(results);
    });
  });

  test('looking passes through no link', async () => {
    const { files, run } = await setup();
    await run('mkdir -p real/sub; echo secret > real/file; echo secret > real/sub/file; ln -s real link');
    const below = ['link/file', 'link/sub/file', 'real/file/x'];
    expect(await scanned(files, ['link', 'link/sub'])).toEqual({
      link: 'not-folder',
      'link/sub': 'not-folder',
    });
    expect(await files.stat(below)).toEqual(Array(3).fill({ problem: 'not-folder' }));
    expect(await texts(files, below)).toEqual(Array(3).fill({ problem: 'not-folder' }));
  });

  test('an empty request has an empty answer', async () => {
    const { files } = await setup();
    expect([
      await scanned(files, []),
      await files.stat([]),
      await texts(files, []),
      await files.apply([]),
    ]).toEqual([{}, [], [], []]);
  });
}
