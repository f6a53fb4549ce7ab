import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { parseRecords } from '../../../extension/files/shell/records';
import { createShellFiles } from '../../../extension/files/shell/shell-files';
import { filesBelow, noise, outcomes, scanned, texts, write } from '../../support/files-suite';
import { readFiles, temporaryFolder } from '../../support/folders';
import { shellSandbox, shellWorkspace } from '../../support/shell-sandbox';

/** Files over a sandbox whose processes are altered on the way. */
function filesThrough(alter) {
  const sandbox = shellSandbox();
  const files = createShellFiles({
    root: sandbox.root,
    spawn: async (request) => alter(await sandbox.spawn(request)),
  });
  onTestFinished(() => files.close());
  return { files, root: sandbox.root, run: sandbox.run };
}

function withOutput(transform) {
  return (process) => ({ ...process, stdout: Readable.from(transform(process.stdout)) });
}

function flipped(text: string) {
  const middle = text.indexOf('AAAA', text.length / 2);
  return `${text.slice(0, middle)}B${text.slice(middle + 1)}`;
}

describe('damage on the way', () => {
  test.for([100_000, 3_000_000])(
    'in a file of %i bytes fails the write, and leaves the old one',
    async (size) => {
      const { files, root, run } = filesThrough((process) => {
        const send = process.stdin.write.bind(process.stdin);
        process.stdin.write = (text, encoding) =>
          send(text.length > 100_000 ? flipped(text) : text, encoding);
        return process;
      });
      await run('printf old > file');
      expect(await outcomes(files, write('file', Buffer.alloc(size)))).toEqual(['failed']);
      expect([readdirSync(root), readFiles(root)]).toEqual([['file'], { file: 'old' }]);
    },
  );

  test('in a script keeps it from running', async () => {
    const { files } = shellWorkspace({ standIns: { base64: 'base64 "$@" | sed s/umask/umasc/' } });
    await expect(files.stat([''])).rejects.toThrow('a request failed its checksum');
  });

  test('in an answer is noticed', async () => {
    const { files, run } = filesThrough(
      withOutput(async function* (output) {
        for await (const chunk of output) yield Buffer.from(String(chunk).replace('AAAAAAAA', 'AAAABAAA'));
      }),
    );
    await run('head -c 3000 /dev/zero > file');
    await expect(texts(files, ['file'])).rejects.toThrow('an answer that failed its checksum');
  });

  test('is not what an answer that comes a byte at a time is', async () => {
    const { files } = filesThrough(
      withOutput(async function* (output) {
        for await (const chunk of output) for (const byte of chunk) yield Buffer.of(byte);
      }),
    );
    await files.apply([write('é', 'content')]);
    expect(await texts(files, ['é'])).toEqual(['content']);
  });
});

describe('the shell', () => {
  test('serves many calls, and moves a batch with few processes', async () => {
    const counted = ['mv', 'stat', 'mkdir', 'cat', 'rm', 'chmod', 'tar'];
    const standIns = Object.fromEntries(
      counted.map((tool) => [tool, `echo ${tool} >> "$TMPDIR/log"; exec ${tool} "$@"`]),
    );
    const { files, sandbox } = shellWorkspace({ standIns });
    const paths = Array.from({ length: 200 }, (_, index) => `f${index}`);
    const first = await files.apply(paths.map((path) => write(path, 'a', { guard: 'absent' })));
    expect(first.filter(({ entry }) => entry.racy)).toEqual([]);
    await files.apply(
      paths.map((path, index) => write(path, 'b', { guard: { stamp: first[index].entry.stamp } })),
    );
    expect(await texts(files, paths)).toEqual(paths.map(() => 'b'));
    expect(sandbox.requests).toHaveLength(1);
    expect(readFileSync(`${sandbox.tmp}/log`, 'utf8').split('\n').length).toBeLessThan(30);
  });

  test('is started again after it was killed in the middle of a write', async () => {
    const { files, run } = shellWorkspace({
      standIns: { mv: 'mkdir "$TMPDIR/once" && kill -KILL 0; exec mv "$@"' },
    });
    await run('printf old > file');
    await expect(files.apply([write('file', 'new')])).rejects.toMatchObject({ code: 'unavailable' });
    expect(await texts(files, ['file'])).toEqual(['old']);
    expect(await outcomes(files, write('file', 'new'))).toEqual(['ok']);
  });

  test('ends on closing, and later calls fail at once', async () => {
    const { files, sandbox } = shellWorkspace();
    await files.stat(['']);
    files.close();
    await expect(files.stat([''])).rejects.toMatchObject({ code: 'unavailable' });
    await expect.poll(() => sandbox.running.size).toBe(0);
  });

  test('does without tee', async () => {
    const { files, run } = shellWorkspace({ tools: 'busybox' });
    await run('echo content > file; rm "$PATH/tee" "$PATH/sh"; ln -s /bin/sh "$PATH/sh"');
    expect(await texts(files, ['file'])).toEqual(['content\n']);
  });

  test('names a tool that it lacks', async () => {
    const { files, run } = shellWorkspace({ tools: 'busybox' });
    await run('rm "$PATH/tar" "$PATH/sh"; ln -s /bin/sh "$PATH/sh"');
    await expect(files.stat([''])).rejects.toThrow('the sandbox lacks tar.');
  });
});

describe('a tool that fails', () => {
  test('on one entry leaves it unreadable, not absent', async () => {
    const stat = `for p; do shift; case $p in */broken) echo "stat: $p: Input/output error" >&2; code=1;; *) set -- "$@" "$p";; esac; done
      stat "$@" && exit $code`;
    const { files, run } = shellWorkspace({ standIns: { stat } });
    await run('mkdir sub; touch broken good sub/file');
    expect(await scanned(files, ['', 'sub'])).toEqual({
      '': {
        broken: { kind: 'unreadable' },
        good: expect.objectContaining({ kind: 'file' }),
        sub: expect.anything(),
      },
      sub: { file: expect.anything() },
    });
    expect(await files.stat(['broken', 'gone'])).toEqual([{ problem: 'failed' }, { problem: 'absent' }]);
  });

  test('to list a folder does not make it empty', async () => {
    const { files } = shellWorkspace({ standIns: { find: 'exit 1' } });
    expect(await scanned(files, [''])).toEqual({ '': 'failed' });
  });

  test.for(['tar', 'base64'])(
    'for want of room (%s) fails the writes, and lets removals through',
    async (tool) => {
      const full = `echo "${tool}: write error: No space left on device" >&2; exit 1`;
      const standIns = {
        tar: { tar: `tar "$@"; ${full}` },
        base64: { base64: `[ "$(umask)" = 0077 ] && { ${full}; }; exec base64 "$@"` },
      };
      const { files, root, run } = shellWorkspace({ standIns: standIns[tool], profile: 'umask 022' });
      await run('touch old');
      expect(
        await outcomes(files, write('new', noise(200_000)), { op: 'remove', path: 'old', guard: 'anything' }),
      ).toEqual(['full', 'ok']);
      expect(readdirSync(root)).toEqual([]);
    },
  );

  test('to rename, because its files were swept, reports no success', async () => {
    const { files, run } = shellWorkspace({ standIns: { mv: 'rm -rf ../.sandpiper-tmp-*; exec mv "$@"' } });
    await run('printf old > file; touch -t 200101010000 file');
    expect(await outcomes(files, write('file', 'new'))).toEqual(['failed']);
  });
});

describe('an edit in the sandbox', () => {
  test('just after a write is never taken for that write', async () => {
    const { files } = shellWorkspace({ standIns: { mv: 'mv "$@" && printf b > file' } });
    expect(await files.apply([write('file', 'a')])).toMatchObject([{ entry: { racy: true, stamp: '' } }]);
  });

  test('during a read spoils neither that file nor its neighbours', async () => {
    const { files, run } = shellWorkspace({
      standIns: { cat: '[ $# != 0 ] && mkdir "$TMPDIR/once" && printf longer > b; exec cat "$@"' },
    });
    await run('printf a > a; printf b > b; printf c > c');
    expect(await texts(files, ['a', 'b', 'c'])).toEqual(['a', 'longer', 'c']);
  });
});

describe('a sandbox that lies', () => {
  test.for(['./../x', './/etc', './other/x', './..', '/etc/passwd'])(
    'about %s in a listing is refused',
    async (path) => {
      const { files } = shellWorkspace({ standIns: { find: `echo '//81a4 1 1 1.5,1.5 ${path}'` } });
      await expect(scanned(files, [''])).rejects.toMatchObject({ code: 'damaged' });
    },
  );

  test('without end is cut off', async () => {
    const { files } = shellWorkspace({ profile: 'exec yes' });
    await expect(files.stat([''])).rejects.toThrow('more than 64 MB');
  });
});

test('a missing root is absent, nothing is written elsewhere, and it can be made again', async () => {
  const { files, root } = shellWorkspace();
  await files.stat(['']);
  rmSync(root, { recursive: true });
  expect(await scanned(files, [''])).toEqual({ '': 'absent' });
  const link = { op: 'link', path: 'l', target: 'a', guard: 'absent' };
  expect(await outcomes(files, write('a', 'a'), link, { op: 'mkdir', path: '' }, write('a', 'a'))).toEqual([
    'absent',
    'absent',
    'ok',
    'ok',
  ]);
  expect(readdirSync(root)).toEqual(['a']);
});

test('new files obey the umask', async () => {
  const { files, run } = shellWorkspace({ profile: 'umask 027' });
  await files.apply([write('a', ''), write('b', '', { executable: true })]);
  expect(await run('stat -c %a a b')).toBe('640\n750\n');
});

test("BSD's stat is understood", () => {
  expect(
    parseRecords(Buffer.from('//81ed 42 7 1700000000.250000000,1700000001.500000000 ./a b\n')).get('a b'),
  ).toMatchObject({
    kind: 'file',
    mode: 0o100755,
    size: 7,
    mtimeMs: 1_700_000_000_250,
    ctimeMs: 1_700_000_001_500,
  });
});

test('any list of changes ends as it does on the disk, however they are batched', async () => {
  const path = fc
    .array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 })
    .map((names) => names.join('/'));
  const guard = fc.constantFrom('absent', 'anything');
  const change = fc.oneof(
    { weight: 3, arbitrary: path.map((path) => ({ op: 'mkdir', path })) },
    {
      weight: 2,
      arbitrary: fc
        .tuple(path, fc.nat(), guard)
        .map(([path, text, guard]) => write(path, String(text), { guard })),
    },
    fc.tuple(path, guard).map(([path, guard]) => ({ op: 'link', path, guard, target: 'b' })),
    path.map((path) => ({ op: 'remove', path, guard: 'anything' })),
    fc.tuple(path, fc.boolean()).map(([path, recursive]) => ({ op: 'rmdir', path, recursive })),
    fc.tuple(path, path, fc.boolean()).map(([path, to, overwrite]) => ({ op: 'move', path, to, overwrite })),
  );
  const shell = shellWorkspace();
  const disk = temporaryFolder();
  const sides = [{ files: createDiskFiles(disk), root: disk }, shell];
  let runs = 0;
  const property = fc.asyncProperty(fc.array(change, { minLength: 40, maxLength: 40 }), async (changes) => {
    const folder = String(runs++);
    const results = [];
    for (const { files, root } of sides) {
      await files.apply([{ op: 'mkdir', path: folder }]);
      const problems = await outcomes(filesBelow(files, folder), ...changes);
      results.push({ problems, texts: readFiles(`${root}/${folder}`) });
    }
    expect(results[1]).toEqual(results[0]);
  });
  await fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true });
});
