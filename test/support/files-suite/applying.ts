import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { FileError } from '../../../extension/sandbox/errors';
import {
  AWKWARD_NAMES,
  noise,
  outcomes,
  problemsOf,
  scanned,
  type Setup,
  stampOf,
  texts,
  write,
} from './helpers';

const TREE = 'find . | LC_ALL=C sort | tr "\\n" " "';

const link = (path, target, guard = 'anything') => ({ op: 'link', path, target, guard });
const mkdir = (path) => ({ op: 'mkdir', path });
const remove = (path, guard = 'anything') => ({ op: 'remove', path, guard });
const rmdir = (path, recursive = false) => ({ op: 'rmdir', path, recursive });
const move = (path, to, overwrite = false) => ({ op: 'move', path, to, overwrite });

export function describeApplying(setup: Setup) {
  describe('write', () => {
    test('puts the exact bytes there, and answers with what a scan then finds', async () => {
      const { files, run } = await setup();
      const big = noise(2_500_001);
      const content = [big.subarray(0, 1), new Uint8Array(), big.subarray(1, 70_000), big.subarray(70_000)];
      const answers = await files.apply([
        write('big', big, { content }),
        write('empty', ''),
        link('link', 'big'),
      ]);
      await files.flush();
      expect(await run('md5sum < big')).toContain(createHash('md5').update(big).digest('hex'));
      expect(await run(`readlink link; cat empty; ${TREE}`)).toBe('big\n. ./big ./empty ./link ');
      const found = (await scanned(files, ['']))[''];
      expect(answers.map(({ entry }) => entry)).toEqual(
        [found.big, found.empty, found.link].map((entry) => ({ ...entry, racy: expect.any(Boolean) })),
      );
    });

    test('gives a stamp that the next edit changes, or calls it racy', async () => {
      const { files, run } = await setup();
      const [{ entry }] = await files.apply([write('file', 'a')]);
      await run('printf b > file');
      expect(entry.racy || entry.stamp !== (await stampOf(files, 'file'))).toBe(true);
    });

    test('replaces by renaming, and leaves the old file whole until then', async () => {
      const { files, run } = await setup();
      await run('echo old > file; ln file twin');
      let meanwhile;
      async function* content() {
        yield Buffer.from('ne');
        meanwhile = await run('cat file');
        yield Buffer.from('w\n');
      }
      expect(await outcomes(files, write('file', 'new\n', { content: content() }))).toEqual(['ok']);
      expect([meanwhile, await run('cat file twin')]).toEqual(['old\n', 'new\nold\n']);
    });

    test('keeps permissions, and the executable bit unless told', async () => {
      const { files, run } = await setup();
      await run('touch a b c d e; chmod 600 a; chmod 750 b c; chmod 640 d; chmod 444 e');
      await files.apply([
        write('a', '1', { executable: false }),
        write('b', '1'),
        write('c', '1', { executable: false }),
        write('d', '1', { executable: true }),
        write('e', '1'),
        write('f', '1', { executable: true }),
        write('g', '1'),
      ]);
      expect(await run('stat -c %a a b c d e; cat a b c d e f g')).toBe('600\n750\n640\n750\n444\n1111111');
      expect((await files.stat(['f', 'g'])).map(({ executable }) => executable)).toEqual([true, false]);
    });

    test('fails alone when its content throws or has the wrong size', async () => {
      const { files, run } = await setup();
      await run('printf old > file');
      function* broken(size) {
        yield noise(size);
        throw new FileError('changed', 'source');
      }
      const results = await outcomes(
        files,
        write('file', 'abc', { content: broken(1) }),
        write('file', 'abc', { content: broken(3) }),
        write('file', '', { size: 1_600_000, content: broken(1_500_000) }),
        write('file', 'abc', { size: 4 }),
        write('file', 'abc', { size: 2 }),
        write('file', 'abc', { size: 0 }),
        write('good', 'good'),
      );
      expect(results.map((result) => result === 'ok')).toEqual([...Array(6).fill(false), true]);
      expect(await run(`cat file good; ${TREE}`)).toBe('oldgood. ./file ./good ');
    });

    test('needs its parent, and never replaces a folder', async () => {
      const { files, run } = await setup();
      await run('mkdir folder; : > file');
      expect(
        await outcomes(
          files,
          write('gone/x', '1'),
          write('file/x', '1'),
          write('folder', '1'),
          link('folder', 'x'),
          link('gone/x', 'x'),
        ),
      ).toEqual(['absent', 'not-folder', 'not-file', 'not-file', 'absent']);
      expect(await run(TREE)).toBe('. ./file ./folder ');
    });
  });

  describe('a guard', () => {
    test('lets a change through only while it holds', async () => {
      const { files, run } = await setup();
      await run('for f in a b c edited gone; do echo old > $f; done; ln -s nowhere dangling');
      const names = ['a', 'b', 'c', 'edited', 'gone', 'dangling'];
      const [a, b, c, edited, gone, dangling] = (await files.stat(names)).map(({ stamp }) => ({ stamp }));
      await run('echo edited > edited; rm gone');
      expect(
        await outcomes(
          files,
          write('edited', 'x', { guard: edited }),
          link('edited', 'x', edited),
          remove('edited', edited),
          write('gone', 'x', { guard: gone }),
          remove('gone', gone),
          write('a', 'x', { guard: 'absent' }),
          link('a', 'x', 'absent'),
          write('dangling', 'x', { guard: 'absent' }),
          write('a', 'x', { guard: { stamp: "'; touch injected; '\n*" } }),
        ),
      ).toEqual(Array(9).fill('changed'));
      expect(
        await outcomes(
          files,
          write('a', 'new\n', { guard: a }),
          link('b', 'a', b),
          remove('c', c),
          remove('dangling', dangling),
          write('d', 'd', { guard: 'absent' }),
          write('d', 'x', { guard: 'absent' }),
          write('a', 'x', { guard: a }),
        ),
      ).toEqual([...Array(5).fill('ok'), 'changed', 'changed']);
      expect(await run(`cat b edited d; ${TREE}`)).toBe('new\nedited\nd. ./a ./b ./d ./edited ');
    });

    test('is checked after the content has arrived', async () => {
      const { files, run } = await setup();
      await run('echo old > file');
      async function* contentDuring(script) {
        yield Buffer.from('a');
        await run(script);
        yield Buffer.from('b');
      }
      const guard = { stamp: await stampOf(files, 'file') };
      expect(
        await outcomes(
          files,
          write('file', 'ab', { guard, content: contentDuring('echo edited > file') }),
          write('new', 'ab', { guard: 'absent', content: contentDuring('echo made > new') }),
        ),
      ).toEqual(['changed', 'changed']);
      expect(await run(`cat file new; ${TREE}`)).toBe('edited\nmade\n. ./file ./new ');
    });

    test('accepts the stamp that a write answered with', async () => {
      const { files } = await setup();
      const [a, b] = (await files.apply([write('a', '1'), link('b', 'a')])).map(({ entry }) => ({
        stamp: entry.stamp,
      }));
      expect(await outcomes(files, write('a', '2', { guard: a }), remove('b', b))).toEqual(['ok', 'ok']);
    });
  });

  describe('apply', () => {
    test('makes folders only where nothing is', async () => {
      const { files, run } = await setup();
      await run(': > file; ln -s nowhere link');
      expect(await outcomes(files, ...['a', 'a/b', 'a', 'file', 'link', 'x/y', ''].map(mkdir))).toEqual([
        'ok',
        'ok',
        'exists',
        'exists',
        'exists',
        'absent',
        'exists',
      ]);
      expect(await run(TREE)).toBe('. ./a ./a/b ./file ./link ');
    });

    test('removes anything but a folder, and a folder only if empty or told', async () => {
      const { files, run } = await setup();
      await run(
        'mkdir -p kept empty full/sub; touch file kept/x full/sub/x; mkfifo pipe; ln -s kept link; ln -s ../kept full/link',
      );
      expect(
        await outcomes(
          files,
          remove('empty'),
          remove('gone'),
          rmdir('full'),
          rmdir('gone'),
          rmdir('file', true),
          rmdir('link', true),
        ),
      ).toEqual(['not-file', 'absent', 'not-empty', 'absent', 'not-folder', 'not-folder']);
      expect(
        await outcomes(
          files,
          remove('file'),
          remove('pipe'),
          remove('link'),
          rmdir('empty'),
          rmdir('full', true),
        ),
      ).toEqual(Array(5).fill('ok'));
      expect(await run(TREE)).toBe('. ./kept ./kept/x ');
    });

    test('moves, and replaces only when told', async () => {
      const { files, run } = await setup();
      await run('mkdir d e; for f in a b c d/x e/y; do echo $f > $f; done');
      expect(
        await outcomes(files, move('a', 'b'), move('a', 'd'), move('gone', 'z'), move('a', 'gone/z')),
      ).toEqual(['exists', 'exists', 'absent', 'absent']);
      expect(
        await outcomes(files, move('d', 'd/in'), move('d/x', 'd', true), move('d', 'd/x', true)),
      ).not.toContain('ok');
      expect(
        await outcomes(
          files,
          move('a', 'b', true),
          move('c', 'C'),
          move('d', 'e', true),
          move('e', 'f'),
          move('b', 'b', true),
        ),
      ).toEqual(Array(5).fill('ok'));
      expect(await run(`cat b C f/x; ${TREE}`)).toBe('a\nc\nd/x\n. ./C ./b ./f ./f/x ');
    });

    test('keeps the order of changes that build on each other', async () => {
      const { files, run } = await setup();
      async function* changes() {
        yield* [
          write('x', 'file'),
          remove('x'),
          mkdir('x'),
          write('x/f', '1'),
          write('x/f', '2'),
          move('x', 'y'),
        ];
        yield* [write('x', '3'), mkdir('z'), write('z/f', '4'), remove('z/f'), rmdir('z'), link('z', 'y')];
        yield* [write('z/f', '5'), write('late/f', '6'), mkdir('late')];
      }
      expect(problemsOf(await files.apply(changes()))).toEqual([
        ...Array(12).fill('ok'),
        'not-folder',
        'absent',
        'ok',
      ]);
      expect(await run(`cat y/f x; ${TREE}`)).toBe('23. ./late ./x ./y ./y/f ./z ');
    });

    test('passes through no link', async () => {
      const { files, run } = await setup();
      await run(
        'mkdir -p real/sub; echo kept > real/file; : > mine; ln -s real link; for l in a b c; do ln -s real $l; done; ln -s real/file d',
      );
      const through = [
        write('link/file', 'x'),
        write('link/sub/new', 'x', { guard: 'absent' }),
        link('link/new', 'x'),
        mkdir('link/new'),
        remove('link/file'),
        rmdir('link/sub'),
        move('link/file', 'out'),
        move('mine', 'link/in'),
      ];
      expect(await outcomes(files, ...through)).toEqual(through.map(() => 'not-folder'));
      expect(
        await outcomes(files, write('a', 'x'), link('b', 'x'), move('mine', 'c', true), write('d', 'x')),
      ).toEqual(Array(4).fill('ok'));
      expect(await run(`cd real; cat file; ${TREE}`)).toBe('kept\n. ./file ./sub ');
      expect((await files.stat(['a', 'b', 'c', 'd'])).map(({ kind }) => kind)).toEqual([
        'file',
        'link',
        'file',
        'file',
      ]);
    });

    test('takes a large batch', async () => {
      const { files } = await setup();
      const folders = ['a', 'b', 'c'];
      const paths = folders.flatMap((folder) =>
        Array.from({ length: 100 }, (_, index) => `${folder}/${index}`),
      );
      const changes = [...folders.map(mkdir), ...paths.map((path) => write(path, path, { guard: 'absent' }))];
      expect(await outcomes(files, ...changes)).toEqual(changes.map(() => 'ok'));
      await files.flush();
      expect(await texts(files, paths)).toEqual(paths);
    });

    test('throws when the changes themselves do, and works on afterwards', async () => {
      const { files, run } = await setup();
      function* changes() {
        yield write('a', 'a');
        throw new Error('no more');
      }
      await expect(files.apply(changes())).rejects.toThrow('no more');
      expect(await outcomes(files, write('a', 'b'))).toEqual(['ok']);
      expect(await run(`cat a; ${TREE}`)).toBe('b. ./a ');
    });

    test('can be fed from a read of the same files', async () => {
      const { files, run } = await setup();
      await run('head -c 1500000 /dev/urandom > a; echo b > b');
      async function* copies() {
        const names = ['a2', 'b2'];
        for await (const { entry, content } of files.read(['a', 'b']))
          yield write(names.shift(), '', { size: entry.size, content });
      }
      expect(problemsOf(await files.apply(copies()))).toEqual(['ok', 'ok']);
      expect(await run('cmp a a2 && cat b2')).toBe('b\n');
    });
  });

  describe('names', () => {
    test('are only data, for files, folders and link targets', async () => {
      const { files } = await setup();
      const names = AWKWARD_NAMES;
      const inner = names.map((name) => `${name}/${name}`);
      const succeed = async (changes) =>
        expect(await outcomes(files, ...changes)).toEqual(changes.map(() => 'ok'));
      await succeed(
        names.flatMap((name, index) => [mkdir(name), write(inner[index], name), link(`${name}/link`, name)]),
      );
      const found = await scanned(files, ['', ...names]);
      expect(Object.keys(found['']).sort()).toEqual([...names].sort());
      for (const name of names) {
        expect(found[name]).toEqual({
          [name]: expect.objectContaining({ kind: 'file' }),
          link: expect.objectContaining({ target: name }),
        });
      }
      expect(await texts(files, inner)).toEqual(names);
      await succeed(
        names.flatMap((name, index) => [
          write(inner[index], 'again', { guard: { stamp: found[name][name].stamp } }),
          move(`${name}/link`, inner[index], true),
          remove(inner[index]),
          rmdir(name),
        ]),
      );
      expect(await scanned(files, [''])).toEqual({ '': {} });
    });

    test('that leave the workspace, or that no disk holds, are refused', async () => {
      const { files, run } = await setup();
      await run('mkdir a; : > file');
      // Each would land inside the workspace if it were followed.
      const bad = ['a/../file', './file', 'a//x', 'a/', 'a/..', 'nul\0byte'];
      const refused = bad.map(() => 'bad-name');
      expect(problemsOf(await files.stat(bad))).toEqual(refused);
      expect(problemsOf(await texts(files, bad))).toEqual(refused);
      expect(Object.values(await scanned(files, bad))).toEqual(refused);
      const changes = bad.flatMap((path) => [
        write(path, 'x'),
        mkdir(path),
        remove(path),
        move('file', path),
      ]);
      changes.push(write('n'.repeat(256), 'x'));
      expect(await outcomes(files, ...changes)).toEqual(changes.map(() => 'bad-name'));
      expect(await run(TREE)).toBe('. ./a ./file ');
    });
  });
}
