// The host's end against the local agent's, in one process, over a link that the test cuts up and counts.
import { readdirSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { Duplex } from 'node:stream';
import { expect, it, onTestFinished } from 'vitest';
import { connectAgent } from '../../../extension/agent/connect';
import { createDiskFiles } from '../../../extension/files/disk-files';
import { Processes } from '../../../extension/providers/local/inner/processes';
import { serve } from '../../../extension/providers/local/inner/serve';
import { bytesOf, outcomes, problemsOf, scanned, texts, write } from '../../support/files-suite';
import { readFiles, temporaryFolder } from '../../support/folders';
import { run } from '../../support/processes';

async function connect({ piece = Infinity, files = {} } = {}) {
  const root = temporaryFolder(files);
  const traffic = [
    { frames: 0, bytes: 0 },
    { frames: 0, bytes: 0 },
  ];
  const ends = traffic.map(
    (count, side) =>
      new Duplex({
        read: () => undefined,
        write(bytes, _encoding, done) {
          count.frames++;
          count.bytes += bytes.length;
          setImmediate(() => {
            for (let at = 0; at < bytes.length; at += piece)
              ends[1 - side].push(bytes.subarray(at, at + piece));
            done();
          });
        },
      }),
  );
  const processes = new Processes(root, { PATH: process.env.PATH });
  const greeting = { root, posix: true, shell: ['sh'] };
  const served = serve(ends[1], { greeting, files: createDiskFiles(root), processes });
  const sandbox = await connectAgent(ends[0], { hostname: 'box' });
  onTestFinished(() => Promise.all([sandbox.shutdown(), served]));
  return { root, sandbox, files: sandbox.files, fromHost: traffic[0], fromAgent: traffic[1] };
}

it.each([1, 2, 3])('carries processes and files when bytes arrive %i at a time', async (piece) => {
  const { sandbox, files } = await connect({ piece });
  const { stdout, stderr, end } = await run(sandbox, ['sh', '-c', 'cat; echo $V >&2; exit 7'], {
    stdin: '┌─😀漢',
    env: { V: 'é' },
  });
  expect([String(stdout), String(stderr), end]).toEqual(['┌─😀漢', 'é\n', { kind: 'exit', code: 7 }]);

  const changed = [];
  const watch = await files.watch((event) => changed.push(...(event.paths ?? [])));
  await watch.add(['']);
  const link = { op: 'link', path: 'link', guard: 'absent', target: '漢' } as const;
  expect(await outcomes(files, write('漢', '😀'), link, write('no/file', 'x'))).toEqual([
    'ok',
    'ok',
    'absent',
  ]);
  expect(await scanned(files, [''])).toMatchObject({ '': { 漢: { size: 4 }, link: { target: '漢' } } });
  expect(await texts(files, ['none', '漢'])).toEqual([{ problem: 'absent' }, '😀']);
  await expect.poll(() => changed).toContain('漢');
});

it('packs thousands of small files into few frames, whose ends fall anywhere in a record', async () => {
  const { root, files, fromHost, fromAgent } = await connect();
  const contents = Object.fromEntries(
    Array.from({ length: 3000 }, (_, index) => [`file-${index}`, 'x'.repeat(index % 97)]),
  );
  const answers = await files.apply(Object.entries(contents).map(([name, content]) => write(name, content)));
  expect(problemsOf(answers)).toEqual(Array(3000).fill('ok'));
  expect(readFiles(root)).toEqual(contents);
  expect(await texts(files, Object.keys(contents))).toEqual(Object.values(contents));
  expect(fromHost.frames + fromAgent.frames).toBeLessThan(1500);
});

it('takes content from its source no faster than it is written', async () => {
  const { root, files } = await connect();
  const chunk = Buffer.alloc(100_000);
  let lead = 0;
  function* content() {
    for (let taken = 0; taken < 20_000_000; taken += chunk.length) {
      const [temporary] = readdirSync(root);
      lead = Math.max(lead, taken - (temporary ? statSync(path.join(root, temporary)).size : 0));
      yield chunk;
    }
  }
  expect(await outcomes(files, write('big', '', { size: 20_000_000, content: content() }))).toEqual(['ok']);
  expect(lead).toBeLessThan(500_000);
});

it('does not carry the rest of a large file that is passed over, nor hand out a part as the whole', async () => {
  const { root, files, fromAgent } = await connect({ files: { big: '', small: 'small' } });
  truncateSync(path.join(root, 'big'), 2 ** 30);
  const answers = [];
  for await (const answer of files.read(['big', 'small'])) {
    answers.push(answer.entry.size > 5 ? answer.content : String(await bytesOf(answer.content)));
  }
  expect(answers[1]).toBe('small');
  expect(fromAgent.bytes).toBeLessThan(1_000_000);
  await expect(bytesOf(answers[0])).rejects.toMatchObject({ problem: 'failed' });
});

it('answers a path that cannot be sent in its own place', async () => {
  const { root, files } = await connect();
  const changes = ['../out', 'a', 'half\ud800', 'x/'.repeat(3000) + 'x', 'b'].map((name) => write(name, ''));
  expect(await outcomes(files, ...changes)).toEqual(['bad-name', 'ok', 'bad-name', 'bad-name', 'ok']);
  expect(readdirSync(root).sort()).toEqual(['a', 'b']);
});

it('finishes the changes that it was given before their source failed', async () => {
  const { root, files } = await connect();
  function* changes() {
    yield write('first', 'done');
    throw new Error('The source broke.');
  }
  await expect(files.apply(changes())).rejects.toThrow('The source broke.');
  expect(readFiles(root)).toEqual({ first: 'done' });
});
