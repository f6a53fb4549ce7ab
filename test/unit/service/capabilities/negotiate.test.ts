import { existsSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CAPABILITIES } from '../../../../extension/sandbox/capabilities';
import { declaredCapabilities } from '../../../../extension/service/capabilities/negotiate';
import { bufferOutput, dropInput, negotiated, outcomeOf } from '../../../support/negotiated';
import { noise, outcomes, problemsOf, texts, write } from '../../../support/files-suite';

const NATIVE = ['nativeSyncIn', 'nativeSyncOut', 'concurrentSync'];
const never = () => new Promise(() => {});

async function expectWorking(link) {
  expect(await outcomes(link.files, write('file', 'content'))).toEqual(['ok']);
  expect(await texts(link.files, ['file'])).toEqual(['content']);
  const process = await link.spawn({ argv: ['sh', '-c', 'cat file -; exit 3'] });
  process.stdin.end('!');
  expect(await outcomeOf(process)).toEqual({
    stdout: Buffer.from('content!'),
    stderr: '',
    end: { kind: 'exit', code: 3 },
  });
}

describe('the probe', () => {
  test('confirms everything with three commands, and leaves nothing behind', async () => {
    const { missing, transport, capabilities, sandbox, files } = await negotiated();
    expect([missing, transport, typeof files.watch]).toEqual([[], 'native', 'function']);
    expect([capabilities, ...Object.values(capabilities)].every(Object.isFrozen)).toBe(true);
    expect(sandbox.requests).toHaveLength(3);
    expect(readdirSync(sandbox.root)).toEqual([]);
    await expect.poll(() => sandbox.running.size).toBe(0);
  });

  test("finds no git among BusyBox's tools, and says so", async () => {
    const { missing, capabilities } = await negotiated({ tools: 'busybox' });
    expect([missing, capabilities.git.reason]).toEqual([
      ['git'],
      expect.stringContaining('git is not installed'),
    ]);
  });

  const broken = {
    'there is no file transfer': [
      (sandbox) => delete sandbox.files,
      [...NATIVE, 'watch'],
      /no file transfer/,
    ],
    'uploads fail': [
      (sandbox) => (sandbox.files.apply = () => Promise.reject(new Error('HTTP 404'))),
      NATIVE,
      /HTTP 404/,
    ],
    'downloads alter bytes': [
      ({ files }) => {
        const { read } = files;
        files.read = async function* (paths) {
          for await (const file of read(paths))
            yield { ...file, content: [Buffer.from(String(file.content[0]))] };
        };
      },
      NATIVE,
      /out of the sandbox.*altered/,
    ],
    'the watch fails': [
      ({ files }) => (files.watch = () => Promise.reject(new Error('no inotify'))),
      ['watch'],
    ],
    'input is dropped': [dropInput, ['duplexCommands']],
    'it cannot attach': [(sandbox) => delete sandbox.attach, ['persistentTerminals']],
  };
  test.for(Object.keys(broken))('withholds only what fails when %s', async (name) => {
    const [alter, missing, reason = /both ways/] = broken[name];
    const link = await negotiated({ alter });
    expect(link.missing).toEqual(missing);
    expect(link.transportReason).toMatch(reason);
    expect(readdirSync(link.sandbox.root)).toEqual([]);
    await expectWorking(link);
  });

  test('finds out that output is held back', async () => {
    const link = await negotiated({ alter: bufferOutput, probeMs: 3000 });
    expect(link.capabilities.streamingOutput).toEqual({
      available: false,
      reason: expect.stringContaining('no answer within 3 s'),
    });
    await expectWorking(link);
  });

  test('grants nothing when it times out, and everything still works', async () => {
    let hanging = true;
    const alter = (sandbox) => {
      const { spawn } = sandbox;
      sandbox.spawn = (request) => (hanging ? never() : spawn(request));
      sandbox.files = { apply: never, watch: never };
    };
    const link = await negotiated({ alter, probeMs: 20 });
    hanging = false;
    expect(link.missing).toEqual([
      ...NATIVE,
      'watch',
      'streamingOutput',
      'duplexCommands',
      'independentCommands',
      'git',
      'search',
    ]);
    await expectWorking(link);
    const terminal = { argv: ['true'], terminal: { columns: 80, rows: 24 } };
    await link.spawn(terminal);
    expect(link.sandbox.requests).toContain(terminal);
  });

  test('removes a file that arrives after it gave up', async () => {
    let arrive;
    const applied = [];
    const alter = ({ files }) => {
      const { apply } = files;
      const gate = new Promise((resolve) => (arrive = resolve));
      files.apply = (changes) =>
        gate.then(() => apply(changes)).then((answers) => (applied.push(...answers), answers));
    };
    const { sandbox } = await negotiated({ alter, probeMs: 20 });
    arrive();
    await expect.poll(() => problemsOf(applied)).toEqual(['ok', 'ok']);
    expect(readdirSync(sandbox.root)).toEqual([]);
  });

  test('keeps native sync when the workspace is missing, and does not make it', async () => {
    const { transport, sandbox } = await negotiated({
      alter: ({ root }) => rmSync(root, { recursive: true }),
    });
    expect([transport, existsSync(sandbox.root)]).toEqual(['native', false]);
  });

  test('can be cancelled', async () => {
    const cancel = new AbortController();
    const alter = ({ files }) => (files.watch = () => (cancel.abort(new Error('cancelled')), never()));
    await expect(negotiated({ alter, signal: cancel.signal })).rejects.toThrow('cancelled');
  });

  test('starts no shell where there is none, and says that base64 cannot be had', async () => {
    const alter = (sandbox) => (sandbox.posix = false);
    const forced = await negotiated({ alter, transport: 'base64' });
    expect(forced).toMatchObject({
      transport: 'native',
      transportReason: expect.stringContaining('POSIX shell'),
      missing: ['git', 'search'],
    });
    const stranded = await negotiated({ alter, disabled: ['nativeSyncIn'] });
    await expect(stranded.files.stat([''])).rejects.toMatchObject({ code: 'unsupported' });
    expect([...forced.sandbox.requests, ...stranded.sandbox.requests]).toEqual([]);
  });
});

describe('with one capability removed', () => {
  test.for(CAPABILITIES)('%s is reported with its reason, before and after connecting', async (name) => {
    const link = await negotiated({ disabled: [name] });
    const together = { nativeSyncIn: NATIVE, nativeSyncOut: NATIVE, network: ['network', 'secrets'] };
    expect(link.missing).toEqual(together[name] ?? [name]);
    expect(link.capabilities[name].reason).toBe('It was turned off.');
    expect(declaredCapabilities(CAPABILITIES, [name])).toEqual(link.capabilities);
    const others = CAPABILITIES.filter((other) => other !== name);
    expect(declaredCapabilities(others, [])[name].reason).toBe('The provider does not offer it.');
  });

  test.for([{ without: ['nativeSyncIn'] }, { without: ['nativeSyncOut'] }, { transport: 'base64' }])(
    'base64 is used both ways, with %j',
    async (request) => {
      const link = await negotiated({
        ...request,
        alter: (sandbox) => (sandbox.files = { watch: sandbox.files.watch }),
      });
      expect([link.transport, typeof link.files.watch]).toEqual(['base64', 'function']);
      await expectWorking(link);
      await link.close();
      await expect.poll(() => link.sandbox.running.size).toBe(0);
    },
  );

  test('there is no watch, so callers poll', async () => {
    expect((await negotiated({ without: ['watch'] })).files).not.toHaveProperty('watch');
  });

  test.for([
    [[], 'several'],
    [['concurrentSync'], 'one'],
  ])('transfers without %j run %s at a time', async ([without, expected]) => {
    let [open, most] = [0, 0];
    const alter = ({ files }) => {
      const { read, apply } = files;
      files.apply = (changes) => ((most = Math.max(most, ++open)), apply(changes).finally(() => open--));
      files.read = async function* (paths) {
        most = Math.max(most, ++open);
        try {
          yield* read(paths);
        } finally {
          open--;
        }
      };
    };
    const { files, run } = await negotiated({ without, alter });
    await files.apply([write('big', noise(9_000_000)), write('small', 'small')]);
    async function* copies(suffix) {
      const names = ['big', 'small'];
      for await (const { entry, content } of files.read([...names]))
        yield write(names.shift() + suffix, '', { size: entry.size, content });
    }
    await Promise.all([files.apply(copies(1)), files.apply(copies(2))]);
    expect(await run('cmp big big1 && cmp big big2 && cat small1 small2')).toBe('smallsmall');
    expect(most === 1 ? 'one' : 'several').toBe(expected);
  });

  test('control commands queue, but never behind a program', async () => {
    const { control, spawn } = await negotiated({ without: ['independentCommands'] });
    await spawn({ argv: ['sleep', '600'] });
    const alone = () => control(['sh', '-c', 'mkdir turn && sleep 0.1 && rmdir turn']);
    expect((await Promise.all([alone(), alone(), alone()])).map(({ code }) => code)).toEqual([0, 0, 0]);
  });
});

describe('control commands', () => {
  test('run beside each other where they can', async () => {
    const { control, run } = await negotiated();
    await run('mkfifo pipe');
    const [reader] = await Promise.all([control(['cat', 'pipe']), control(['sh', '-c', 'echo met > pipe'])]);
    expect(String(reader.stdout)).toBe('met\n');
  });

  test('give their code and both outputs', async () => {
    const { control } = await negotiated();
    expect(await control(['sh', '-c', 'cat; echo a; echo b >&2; exit 4'])).toEqual({
      code: 4,
      stdout: Buffer.from('a\n'),
      stderr: 'b\n',
    });
  });

  test('are ended when their output has no end, and by closing', async () => {
    const { control, close, sandbox } = await negotiated();
    await expect(control(['yes'])).rejects.toThrow('more than 16 MB');
    const closed = expect(control(['sleep', '600'])).rejects.toMatchObject({ code: 'unavailable' });
    await close();
    await closed;
    await expect.poll(() => sandbox.running.size).toBe(0);
  });
});
