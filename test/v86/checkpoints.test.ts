import { randomUUID } from 'node:crypto';
import { readdirSync, renameSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CheckpointStore } from '../../extension/providers/v86/checkpoint-store';
import { filesIn } from '../../extension/providers/v86/sandbox-folder';
import type { Sandbox, SandboxRef } from '../../extension/sandbox/provider';
import { screenOf } from '../support/processes';
import { sh, V86Bench } from '../support/v86';

const bench = new V86Bench().warmed();
const checkpoints = () => bench.provider.checkpoints!;
let ref: SandboxRef;
let terminalId: string;
let checkpoint: string;

const filesOf = (id: string) => filesIn(path.join(ref.folder, 'checkpoints', id));

/** Types a line to the counter, which was at 1 when the checkpoint was saved. */
async function expectCount(sandbox: Sandbox, count: number) {
  const terminal = await sandbox.attach!(terminalId);
  const screen = screenOf(terminal);
  terminal.stdin.write('\n');
  await screen.shows(`count ${count}`);
}

beforeAll(async () => {
  const booted = await bench.boot();
  ref = booted.ref;
  await sh(booted.sandbox, 'echo saved > file');
  const argv = ['bash', '-c', 'n=1; while read -r; do echo "count $((++n))"; done'];
  terminalId = (await booted.sandbox.spawn({ argv, terminal: { columns: 80, rows: 24 } })).id;
  await booted.sandbox.close();
  checkpoint = await checkpoints().save(ref, bench.operation());
});
afterAll(() => bench.dispose());

test('a checkpoint is sparse, and the machine runs on', async () => {
  expect(statSync(filesOf(checkpoint).disk).blocks * 512).toBeLessThan(32 << 20);
  expect(await bench.state(ref)).toBe('running');
  await expectCount(await bench.start(ref), 2);
});

test('a rollback brings back the system, the files and the running program', async () => {
  const wrecked = await bench.start(ref);
  await sh(wrecked, 'echo later > file; touch new; rm -rf /usr/bin /usr/sbin');
  expect(await (await wrecked.spawn({ argv: ['ls'] })).ended).toEqual({ kind: 'exit', code: 127 });
  await wrecked.files!.flush();
  await wrecked.close();
  expect(await checkpoints().restore(ref, checkpoint, bench.operation())).toBe(ref.id);
  const restored = await bench.start(ref);
  await expectCount(restored, 2);
  expect(await sh(restored, 'sync; echo 3 > /proc/sys/vm/drop_caches; ls; cat file')).toBe('file\nsaved\n');
});

test('a rollback that was killed between its disk and its memory is finished by the next start', async () => {
  await sh(await bench.start(ref), 'echo later > file');
  await bench.provider.pause!(ref, bench.operation());
  await new CheckpointStore(ref.folder).stage(filesOf(checkpoint), new AbortController().signal);
  renameSync(filesIn(path.join(ref.folder, 'incoming')).disk, filesIn(ref.folder).disk);
  bench.replaceProvider();
  expect(await bench.state(ref)).toBe('paused');
  expect(await sh(await bench.start(ref), 'cat file')).toBe('saved\n');
});

test('a cancelled rollback, or a damaged or unknown checkpoint, changes nothing', async () => {
  await bench.provider.pause!(ref, bench.operation());
  const damaged = await checkpoints().save(ref, bench.operation());
  truncateSync(filesOf(damaged).memory, 1 << 20);
  const sandbox = await bench.start(ref);
  await sh(sandbox, 'echo current > file');
  const restore = (id: string, signal?: AbortSignal) =>
    checkpoints().restore(ref, id, bench.operation(signal));
  await expect(restore(checkpoint, AbortSignal.abort())).rejects.toMatchObject({ code: 'cancelled' });
  await expect(restore(damaged)).rejects.toMatchObject({ code: 'damaged' });
  await expect(restore(randomUUID())).rejects.toMatchObject({ code: 'not-found' });
  await expect(checkpoints().remove(ref, '..')).rejects.toMatchObject({ code: 'usage' });
  expect(await sh(sandbox, 'cat file')).toBe('current\n');
  await checkpoints().remove(ref, damaged);
  expect(readdirSync(path.join(ref.folder, 'checkpoints'))).toEqual([checkpoint]);
});

test('a fork has its own name, random numbers and files, and outlives its parent', async () => {
  const fork = bench.newRef();
  fork.id = await checkpoints().fork(fork, ref, checkpoint, bench.operation());
  await checkpoints().restore(ref, checkpoint, bench.operation());
  const [parent, child] = [await bench.start(ref), await bench.start(fork)];
  await expectCount(child, 2);
  const random = 'cat /proc/sys/kernel/random/uuid';
  expect(await sh(child, random)).not.toBe(await sh(parent, random));
  expect(await sh(child, 'uname -n; echo forked >> file; sync')).toBe(`${fork.name}\n`);
  expect(await sh(parent, 'cat file')).toBe('saved\n');

  await bench.provider.destroy(ref);
  expect(readdirSync(ref.folder)).toEqual([]);
  await checkpoints().remove(ref, checkpoint);
  await bench.provider.release!([fork]);
  await bench.provider.stop!(fork);
  expect(await sh(await bench.start(fork), 'cat file')).toBe('saved\nforked\n');
});
