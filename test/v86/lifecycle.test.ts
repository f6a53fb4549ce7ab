import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import type { Worker } from 'node:worker_threads';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import type { Sandbox, SandboxRef } from '../../extension/sandbox/provider';
import { temporaryFolder } from '../support/folders';
import { closing, DISK_FULL, sh, spyOnFiles, V86Bench } from '../support/v86';

/** Sets the instruction pointer of process 1 to 0, and Linux panics when that process dies. */
const CRASH_INIT = `import ctypes
c = ctypes.CDLL(None)
ATTACH, POKEUSER, DETACH, EIP = 16, 6, 17, 48
c.ptrace(ATTACH, 1, 0, 0); c.waitpid(1, 0, 0); c.ptrace(POKEUSER, 1, EIP, 0); c.ptrace(DETACH, 1, 0, 0)`;

const openPage = vi.fn();
const bench = new V86Bench({ openPage });
const images = path.join(bench.context.folder, 'images');
const snapshot = (name) => path.join(images, readdirSync(images)[0]!, `snapshot-${name}.bin`);
const coldBoots = () => bench.log.filter((line) => line === 'sandpiper-agent: waiting').length;

const workers = new Set<Worker>();
process.on('worker', (worker) => workers.add(worker.on('exit', () => workers.delete(worker))));

afterEach(async () => {
  await bench.destroyAll();
  expect(workers.size).toBe(0);
  bench.log.length = 0;
});
afterAll(() => bench.dispose());

async function overwrite(file: string, offset: number, text: string) {
  const handle = await open(file, 'r+');
  await handle.write(text, offset);
  await handle.close();
}

/** An operation that is cancelled when it reports this. */
function cancelledAt(words: string) {
  const controller = new AbortController();
  const watch = (line: string) => void (line.includes(words) && setImmediate(() => controller.abort()));
  return { signal: controller.signal, progress: watch, log: watch };
}

describe('booting', () => {
  test.each(['Checking the Linux image', 'Booting Linux', 'Starting the machine', 'Started Linux'])(
    'a cancel at "%s" leaves no machine, and a destroy leaves no file',
    async (words) => {
      const ref = bench.newRef({ memoryMB: 128 });
      await expect(bench.provider.create(ref, cancelledAt(words))).rejects.toMatchObject({
        code: 'cancelled',
      });
      expect(workers.size).toBe(0);
      expect(await bench.state(ref)).toBe('stopped');
      await bench.provider.destroy(ref);
      expect(readdirSync(ref.folder)).toEqual([]);
    },
  );

  test('two first boots share one snapshot, and have right clocks and their own random numbers', async () => {
    const booted = await Promise.all([bench.boot(), bench.boot({ diskGB: 1 })]);
    expect(coldBoots()).toBe(1);
    const facts = 'date +%s; cat /proc/sys/kernel/random/uuid; df -BG --output=size . | tail -n 1 | xargs';
    const [a, b] = await Promise.all(
      booted.map(async ({ sandbox }) => (await sh(sandbox, facts)).split('\n')),
    );
    expect(Math.abs(Number(a![0]) - Date.now() / 1000)).toBeLessThan(60);
    expect(a![1]).not.toBe(b![1]);
    expect([a![2], b![2]]).toEqual(['4G', '1G']);
    expect(statSync(path.join(booted[0]!.ref.folder, 'disk.img')).blocks * 512).toBeLessThan(32 << 20);
  });

  test('release keeps the snapshot for the next boot, which finds DMA and a raw port in use', async () => {
    await bench.boot();
    await bench.destroyAll();
    mkdirSync(path.join(images, 'f'.repeat(16)));
    bench.replaceProvider();
    await bench.provider.release!([]);
    expect(readdirSync(images)).toHaveLength(1);

    bench.log.length = 0;
    const { sandbox } = await bench.boot();
    expect(coldBoots()).toBe(0);
    expect(await sh(sandbox, 'cat /sys/class/ata_device/dev1.[01]/xfer_mode')).toMatch(
      /^(XFER_MW_DMA_2\n){2}$/,
    );
    expect(await sh(sandbox, 'readlink /proc/1/fd/*')).toMatch(/vport\d+p1/);
  });

  test('a damaged snapshot is made again, for a new sandbox and for a stopped one', async () => {
    const { ref } = await bench.boot();
    await bench.provider.stop(ref);
    for (const start of [() => bench.boot().then(({ sandbox }) => sandbox), () => bench.start(ref)]) {
      await overwrite(snapshot('768'), 5_000_000, 'damage');
      bench.log.length = 0;
      const sandbox = await start();
      expect(bench.log).toContain('The boot snapshot is damaged, and is being made again.');
      expect(await sh(sandbox, 'uname -m')).toBe('i686\n');
    }
  });

  test('a missing image names the remedy, and nothing is made', async () => {
    const ref = bench.newRef({ image: temporaryFolder() });
    await expect(bench.provider.create(ref, bench.operation())).rejects.toThrow('npm run build');
    expect(await bench.state(ref)).toBe('absent');
  });

  test('with no window, a machine meant for a tab runs in the background', async () => {
    const { ref } = await bench.boot({ host: 'webview' });
    expect(await bench.state(ref)).toBe('running');
    expect(bench.log).toContain('No editor window is connected, so the machine runs in the background.');
  });

  test('a page that opens after a cancel is closed', async () => {
    const controller = new AbortController();
    const page = new PassThrough();
    let show = () => {};
    openPage.mockImplementationOnce(() => {
      controller.abort();
      return new Promise((resolve) => (show = () => resolve(page)));
    });
    const creating = bench.provider.create(
      bench.newRef({ host: 'webview' }),
      bench.operation(controller.signal),
    );
    await expect(creating).rejects.toMatchObject({ code: 'cancelled' });
    show();
    await expect.poll(() => page.destroyed).toBe(true);
  });
});

describe('ending', () => {
  test('stop keeps what was never flushed, and two starts give one machine', async () => {
    const { ref, sandbox } = await bench.boot();
    await sh(sandbox, 'echo a > file; echo b > ~/file; echo c > /usr/bin/added');
    await bench.provider.stop!(ref);
    expect([await bench.state(ref), sandbox.closed.aborted, workers.size]).toEqual(['stopped', true, 0]);
    await Promise.all([
      bench.provider.start(ref, bench.operation()),
      bench.provider.start(ref, bench.operation()),
    ]);
    expect(workers.size).toBe(1);
    expect(await sh(await bench.start(ref), 'cat file ~/file /usr/bin/added')).toBe('a\nb\nc\n');
  });

  test('a halt, a reboot, a panic, a crash and a full disk each say so, and the files stay', async () => {
    const { ref, sandbox: first } = await bench.boot();
    await sh(first, 'echo kept > file; sync');
    const run = (script: string) => (sandbox: Sandbox) => sh(sandbox, script).catch(() => {});
    const endings: [string, (sandbox: Sandbox) => unknown][] = [
      ['Linux was shut down', run('busybox poweroff -fn')],
      ['Linux was told to reboot', run('busybox reboot -fn')],
      ['Kernel panic - not syncing', run(`python3 -c '${CRASH_INIT}'`)],
      ['its emulator crashed', () => Promise.all([...workers].map((worker) => worker.terminate()))],
      [
        "This computer's disk is full",
        async (sandbox) => {
          (await spyOnFiles('write')).mockRejectedValueOnce(DISK_FULL);
          await run('date > other; sync')(sandbox);
        },
      ],
    ];
    for (const [reason, cause] of endings) {
      const sandbox = await bench.start(ref);
      await cause(sandbox);
      expect(await closing(sandbox)).toContain(reason);
      expect(await bench.state(ref)).toBe('stopped');
    }
    expect(await sh(await bench.start(ref), 'cat file')).toBe('kept\n');
  });

  test('a damaged disk or record is reported and left alone', async () => {
    const { ref } = await bench.boot();
    await bench.provider.stop!(ref);
    await overwrite(path.join(ref.folder, 'disk.img'), 1024, 'x'.repeat(1024));
    await expect(bench.start(ref)).rejects.toThrow('disk is damaged');

    const file = path.join(ref.folder, 'machine.json');
    const record = readFileSync(file);
    writeFileSync(file, '{');
    await expect(bench.provider.find(ref)).rejects.toMatchObject({ code: 'damaged' });
    await expect(bench.provider.destroy(ref)).rejects.toMatchObject({ code: 'damaged' });
    expect(existsSync(path.join(ref.folder, 'disk.img'))).toBe(true);
    writeFileSync(file, record);
  });
});

describe('pausing', () => {
  const memoryOf = (ref: SandboxRef) => path.join(ref.folder, 'memory.bin');
  const IN_MEMORY = 'cat /run/mark 2>/dev/null; cat file';

  async function marked() {
    const { ref, sandbox } = await bench.boot();
    await sh(sandbox, 'echo memory > /run/mark; echo disk > file');
    await sandbox.close();
    return ref;
  }

  test('it frees the worker, survives a cancelled resume, and its memory is used only once', async () => {
    const ref = await marked();
    await bench.provider.pause!(ref, bench.operation());
    expect(workers.size).toBe(0);
    await expect(bench.provider.start(ref, cancelledAt('Resuming'))).rejects.toMatchObject({
      code: 'cancelled',
    });
    expect(await bench.state(ref)).toBe('paused');

    const resumed = await bench.start(ref);
    expect(await sh(resumed, `${IN_MEMORY}; echo later > file; sync`)).toBe('memory\ndisk\n');
    await Promise.all([...workers].map((worker) => worker.terminate()));
    await closing(resumed);
    expect(await sh(await bench.start(ref), IN_MEMORY)).toBe('later\n');
  });

  test('in the middle of disk traffic, it loses no byte', async () => {
    const { ref, sandbox } = await bench.boot();
    const script = `head -c 1M /dev/urandom > /run/data
      until [ -e /run/enough ]; do
        dd if=/run/data of=copy oflag=direct bs=16k status=none
        dd if=copy iflag=direct bs=16k status=none | cmp - /run/data || exit
        touch /run/busy
      done`;
    const { id } = await sandbox.spawn({ argv: ['bash', '-c', script], terminal: { columns: 80, rows: 24 } });
    await sh(sandbox, 'until [ -e /run/busy ]; do sleep 0.1; done');
    await sandbox.close();
    for (let round = 0; round < 3; round++) {
      await bench.provider.pause!(ref, bench.operation());
      await bench.provider.start(ref, bench.operation());
    }
    const resumed = await bench.start(ref);
    const terminal = await resumed.attach!(id);
    await sh(resumed, 'touch /run/enough');
    expect(await terminal.ended).toEqual({ kind: 'exit', code: 0 });
  });

  test('damaged memory costs the programs, and not the files', async () => {
    const ref = await marked();
    await bench.provider.pause!(ref, bench.operation());
    await overwrite(memoryOf(ref), 5_000_000, 'damage');
    expect(await sh(await bench.start(ref), IN_MEMORY)).toBe('disk\n');
    expect(bench.log.join('\n')).toContain('memory is damaged');
    expect(existsSync(memoryOf(ref))).toBe(false);
  });

  test('when the memory does not fit on the disk, the machine runs on', async () => {
    const ref = await marked();
    const writes = await spyOnFiles('write');
    writes.mockImplementation(async function (this: FileHandle, bytes, start, length, position) {
      // Nothing but a part of the memory is written right after its header.
      if (position === 512) throw DISK_FULL;
      return { bytesWritten: writeSync(this.fd, bytes, start, length, position) };
    });
    await expect(bench.provider.pause!(ref, bench.operation())).rejects.toThrow('disk is full');
    expect(readdirSync(ref.folder).sort()).toEqual(['disk.img', 'machine.json']);
    expect(await sh(await bench.provider.connect(ref, bench.operation()), IN_MEMORY)).toBe('memory\ndisk\n');
  });
});
