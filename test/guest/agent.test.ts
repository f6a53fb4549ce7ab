// What the agent does beyond the shared conformance suite, checked in the real machine.
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { outcomes, texts, write } from '../support/files-suite';
import { watching } from '../support/files-suite/watching';
import { sh, V86Bench } from '../support/v86';

const bench = new V86Bench();
let ref, sandbox;
beforeAll(async () => ({ ref, sandbox } = await bench.boot({ memoryMB: 128, diskGB: 1 })));
afterAll(() => bench.dispose());

const run = (script) => sh(sandbox, script);

test('reaps orphans', async () => {
  const pid = (await run('sleep 0.1 >/dev/null 2>&1 & echo $!')).trim();
  await expect.poll(() => run(`[ -e /proc/${pid} ] || echo gone`)).toBe('gone\n');
});

test('hands a program no descriptor, signal setting or variable of its own', async () => {
  expect(await run('ls /proc/$$/fd; true')).toBe('0\n1\n2\n');
  const status = await sandbox.spawn({ argv: ['grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status'] });
  expect(await text(status.stdout)).toMatch(/^SigBlk:\t0+\nSigIgn:\t0+\n$/);
  const env = await sandbox.spawn({ argv: ['env'] });
  expect((await text(env.stdout)).match(/^\w+/gm)).toEqual([
    'HOME',
    'LANG',
    'LOGNAME',
    'PATH',
    'SHELL',
    'USER',
  ]);
});

test('runs a script that has no #! line, as a shell would', async () => {
  await sandbox.files.apply([write('plain', 'echo "$1"', { executable: true })]);
  expect(await text((await sandbox.spawn({ argv: ['./plain', 'a  b'] })).stdout)).toBe('a  b\n');
});

test('goes on running commands while a write is stuck on the disk', async () => {
  // Freezing blocks every write to the disk until it is thawed.
  await run('fsfreeze --freeze /workspace');
  let written = false;
  const writing = outcomes(sandbox.files, write('late', 'late')).finally(() => (written = true));
  await expect.poll(() => run('grep -h ^State /proc/1/task/*/status')).toContain('disk sleep');
  expect(written).toBe(false);
  await run('fsfreeze --unfreeze /workspace');
  expect(await writing).toEqual(['ok']);
});

test('keeps no thread, descriptor or temporary file after operations that were abandoned', async () => {
  // Temporary files are in a folder that only the agent's descriptor leads to.
  const temporaries = () => run('ls -A . /proc/1/fd/*/ 2>/dev/null | grep -c sandpiper-tmp; true');
  const held = async () =>
    (await run('ls /proc/1/task | wc -l; ls /proc/1/fd | wc -l')) + (await temporaries());
  await run('mkdir deep; head -c 2000000 /dev/zero > deep/big');
  const before = await held();

  (await watching(sandbox.files, ['', 'deep'])).watch.close();
  for await (const answer of sandbox.files.read(['deep/big'])) if (answer.entry) break;
  const terminal = await sandbox.spawn({ argv: ['yes'], terminal: { columns: 80, rows: 24 } });
  terminal.dispose();
  async function* endsTheLink() {
    yield Buffer.alloc(200_000);
    await expect.poll(temporaries).not.toBe('0\n');
    await sandbox.close();
  }
  await expect(
    sandbox.files.apply([write('half', '', { size: 300_000, content: endsTheLink() })]),
  ).rejects.toThrow();

  sandbox = await bench.start(ref);
  await expect.poll(held).toBe(before);
});

test('outlives a program that uses up the memory, and one that kills everything', async () => {
  // In one system call. A program that grows step by step would first have its own code paged in and out.
  const nearlyAll = '$(($(grep MemTotal /proc/meminfo | tr -dc 0-9) - 1024))K';
  expect(await run(`dd if=/dev/zero of=/dev/null count=1 bs=${nearlyAll}; echo $?`)).toBe('137\n');
  expect(await run('kill -9 -1 1; echo alive')).toBe('alive\n');
  expect(await texts(sandbox.files, ['late'])).toEqual(['late']);
});

test('reports a full disk without harming the old file, and starts again on one', async () => {
  await run('echo old > file; fallocate -l 1G filler; cat /dev/zero > crumbs; true');
  expect(await outcomes(sandbox.files, write('file', Buffer.alloc(4_000_000)))).toEqual(['full']);

  await bench.provider.stop(ref);
  sandbox = await bench.start(ref);
  expect(await run('cat file; rm filler; echo new > ~/file; cat ~/file')).toBe('old\nnew\n');
});

test('still hands over the files once the system is gone', async () => {
  await run('echo work > saved; mv /usr /gone');
  await bench.provider.stop(ref);
  sandbox = await bench.start(ref);
  expect(await (await sandbox.spawn({ argv: ['ls'] })).ended).toEqual({ kind: 'exit', code: 127 });
  expect(await texts(sandbox.files, ['saved'])).toEqual(['work\n']);
});
