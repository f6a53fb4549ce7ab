// What other programs see of a save. These need Python in the sandbox.
import { expect, onTestFinished, test } from 'vitest';
import { outcomes, type Setup, stampOf, texts, write, type Workspace } from './helpers';
import { holding } from './sharing';

/** Logs "WATCHED EVENT NAME" for modify (2), close_write (8), moved_to (128), create (256) and a lost watch. */
const WATCHER = `
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
paths = {libc.inotify_add_watch(fd, path.encode(), 2 | 8 | 128 | 256): path for path in sys.argv[1:]}
print("ready", flush=True)
while True:
    data = os.read(fd, 65536)
    while data:
        wd, mask, _, size = struct.unpack("iIII", data[:16])
        print(paths[wd], mask, data[16:16 + size].decode().strip(chr(0)), flush=True)
        data = data[16 + size:]`;

const MAPPER = `
import ctypes, fcntl, os, time
fd = os.open("mapped", os.O_RDWR)
ctypes.CDLL(None).mmap(None, ctypes.c_size_t(4096), 3, 1, fd, ctypes.c_long(0))
os.close(fd)
fcntl.flock(os.open("locked", os.O_RDONLY), fcntl.LOCK_EX)
print("ready", flush=True)
time.sleep(120)`;

/** Returns the way to wait for a line of its output, which gives all so far. */
async function startPython(run: Workspace['run'], script: string, args = '') {
  const pid = await run(
    `mkdir -p out; : > out/log; python3 -c '${script}' ${args} </dev/null >>out/log 2>&1 & echo $!`,
  );
  onTestFinished(async () => void (await run(`kill ${pid}`)));
  const until = (line: string) =>
    run(`until grep -qx '${line}' out/log; do kill -0 ${pid.trim()} || exit; sleep 0.05; done; cat out/log`);
  await until('ready');
  return until;
}

export function describeWatched(setup: Setup) {
  const save = async (files, path, text) =>
    expect(
      await outcomes(files, write(path, text, { guard: { stamp: await stampOf(files, path) } })),
    ).toEqual(['ok']);

  test('watchers of a file and of its folder hear of every save, and of no temporary name', async () => {
    const { files, run } = await setup();
    await run('mkdir src; echo 0 > src/app.js; echo 0 > src/other.js');
    const until = await startPython(run, WATCHER, '. src src/app.js');
    for (const round of [1, 2, 3]) {
      await run(': > out/log');
      await save(files, 'src/app.js', `save ${round}`);
      await until('src/app.js 8 ');
    }
    await save(files, 'src/other.js', 'saved');
    await until('src 2 other.js');
    await until('src 8 other.js');
    expect(await outcomes(files, write('src/new.js', 'new', { guard: 'absent' }))).toEqual(['ok']);
    const names = (await until('src 8 new.js')).split('\n').flatMap((line) => line.split(' ')[2] || []);
    expect([...new Set(names)].sort()).toEqual(['app.js', 'new.js', 'other.js']);
    expect(await texts(files, ['src/app.js', 'src/other.js'])).toEqual(['save 3', 'saved']);
  });

  test('a reader of a watched file, and its other names, keep the old version whole', async () => {
    const { files, run } = await setup();
    await run('printf old > read; printf old > linked; ln linked twin; ls -i read | cut -d" " -f1 > inode');
    await startPython(run, WATCHER, 'read linked');
    await holding(run, '7<read');
    await save(files, 'read', 'new');
    await save(files, 'linked', 'new');
    expect(await texts(files, ['read', 'linked', 'twin'])).toEqual(['new', 'new', 'old']);
    expect(await run('ls -i read | cut -d" " -f1')).not.toBe(await run('cat inode'));
  });

  test('a file that is only mapped, or only locked, is busy too', async () => {
    const { files, run } = await setup();
    await run('head -c 4096 /dev/zero > mapped; echo text > locked');
    await startPython(run, MAPPER);
    const probes = ['mapped', 'locked'].map((path) => ({ op: 'probe', path }) as const);
    expect(await outcomes(files, ...probes)).toEqual(['busy', 'busy']);
  });
}
