// The host's end, against an agent that the test plays by hand.
import { Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectAgent } from '../../../extension/agent/connect';
import { i64, list, str, u32, u8 } from '../../../extension/agent/fields';
import { BULK_WINDOW, FRAME, INPUT_WINDOW, MAX_DATA } from '../../../extension/agent/protocol';
import { SandpiperError } from '../../../extension/sandbox/errors';
import { scanned, texts, write } from '../../support/files-suite';
import { cuts, split } from '../../support/split';
import { scaled } from '../../support/thorough';

function frame(type: number, channel: number, ...fields: Buffer[]) {
  const payload = Buffer.concat(fields);
  return Buffer.concat([u32(payload.length), u32(channel), u8(type), payload]);
}

const ready = (version = 1) => frame(FRAME.ready, 0, u32(version), u8(1), str('/workspace'), list(['sh']));
const close = (channel: number, status = 0, message = '') =>
  frame(FRAME.close, channel, u8(status), str(message));
const data = (...fields: Buffer[]) => frame(FRAME.data, 1, u8(1), ...fields);
const started = frame(FRAME.started, 1, u32(42));
const exit = frame(FRAME.exit, 1, u8(0), u32(0));
const file = (size: number) => Buffer.concat([u8(1), u8(0), u8(0), i64(size), i64(0), str('stamp')]);
const raw = (...bytes: number[]) => Buffer.concat([u32(bytes.length), Buffer.from(bytes)]);

function agentByHand({ reads = true } = {}) {
  const sent: { type: number; payload: Buffer }[] = [];
  const stream = new Duplex({
    read: () => undefined,
    write(bytes, _encoding, done) {
      sent.push({ type: bytes[8], payload: bytes.subarray(9) });
      if (reads) done();
    },
  });
  const say = async (...frames: Buffer[]) => {
    await turn();
    stream.push(Buffer.concat(frames));
    await turn();
  };
  const connect = async () => {
    void say(ready());
    return connectAgent(stream, { hostname: 'box' });
  };
  return { stream, sent, say, connect };
}

describe('greeting', () => {
  it.each([0, 1, 2])('writes from a basis only from revision 2 on: %i', async (revision) => {
    const { stream, say } = agentByHand();
    void say(frame(FRAME.ready, 0, u32(1), u8(1), str('/workspace'), list(['sh']), u32(revision)));
    const { files } = await connectAgent(stream, { hostname: 'box' });
    expect(files.patches).toBe(revision === 2);
  });

  it('carries the clock, a fresh seed and the host name, and asks no older machine to format its disk', async () => {
    const before = Date.now();
    const [one, two] = [agentByHand(), agentByHand()].map(({ stream, sent }) => {
      void connectAgent(stream, { hostname: 'box' });
      return sent[0].payload;
    });
    expect(one.readUInt32LE(0)).toBe(1);
    expect(Number(one.readBigUInt64LE(4))).toBeGreaterThanOrEqual(before);
    expect(one.subarray(12, 44)).not.toEqual(two.subarray(12, 44));
    expect(one.subarray(44).toString('hex')).toBe('00'.repeat(9) + '03000000626f78' + '02000000');
  });

  it.each([
    ['a refusal, made printable', close(0, 3, 'Bad disk.\x1b[2J'), 'damaged', 'Bad disk.\\u001b[2J'],
    ['another version', ready(2), 'unsupported', 'version 2'],
    ['text in place of frames', Buffer.from('Kernel panic - not syncing'), 'damaged', 'broke the protocol'],
  ])('reports %s', async (_name, answer, code, message) => {
    const { stream, say } = agentByHand();
    void say(answer);
    await expect(connectAgent(stream, { hostname: 'box' })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(message),
    });
  });

  it('can be cancelled while the agent is silent', async () => {
    const cancel = new AbortController();
    const connecting = connectAgent(agentByHand().stream, { hostname: 'box', signal: cancel.signal });
    cancel.abort();
    await expect(connecting).rejects.toMatchObject({ code: 'cancelled' });
  });
});

const CALLS = {
  nothing: async () => undefined,
  spawn: async (sandbox) => (await sandbox.spawn({ argv: ['x'] })).ended,
  terminal: async (sandbox) =>
    (await sandbox.spawn({ argv: ['x'], terminal: { columns: 1, rows: 1 } })).ended,
  scan: ({ files }) => scanned(files, ['']),
  stat: ({ files }) => files.stat(['a']),
  read: ({ files }) => texts(files, ['a']),
  apply: ({ files }) => files.apply([write('a', 'x')]),
  watch: ({ files }) => files.watch(() => undefined),
};

describe('an agent that breaks the protocol', () => {
  const full = data(Buffer.alloc(MAX_DATA));
  it.each([
    ['an oversized frame, before its payload', 'nothing', [u32(2 ** 32 - 1), u32(0), u8(FRAME.data)]],
    ['a second greeting', 'nothing', [ready()]],
    ['leaving unasked', 'nothing', [close(0)]],
    ['a channel that was never opened', 'nothing', [data(u8(0))]],
    ['opening a channel', 'nothing', [frame(FRAME.spawn, 7, u32(1))]],
    ['an unknown type', 'spawn', [frame(200, 1)]],
    ['a frame cut short', 'spawn', [frame(FRAME.started, 1, u8(1))]],
    ['a frame with bytes left over', 'spawn', [frame(FRAME.started, 1, u32(42), u8(0))]],
    ['the pid 1', 'spawn', [frame(FRAME.started, 1, u32(1))]],
    ['starting twice', 'spawn', [started, started]],
    ['exiting before starting', 'spawn', [exit]],
    ['exiting twice', 'spawn', [started, exit, exit]],
    ['closing before starting', 'spawn', [close(1)]],
    ['an unknown status', 'spawn', [close(1, 99)]],
    ['empty data', 'spawn', [started, data()]],
    ['data beyond the window', 'spawn', [started, ...Array(BULK_WINDOW / MAX_DATA).fill(full), data(u8(0))]],
    ['data after its end', 'spawn', [started, frame(FRAME.end, 1, u8(1)), data(u8(0))]],
    ['data on a closed channel', 'spawn', [started, exit, close(1), data(u8(0))]],
    ['data on the input stream', 'spawn', [started, frame(FRAME.data, 1, u8(0), u8(0))]],
    ["data beyond a terminal's window", 'terminal', [started, full]],
    ['stderr from a terminal', 'terminal', [started, frame(FRAME.data, 1, u8(2), u8(0))]],
    ['the name ..', 'scan', [data(u8(4), str('..'))]],
    ['a name with a slash', 'scan', [data(u8(4), str('a/b'))]],
    ['a name with a NUL', 'scan', [data(u8(4), str('a\0'))]],
    ['a name of 4 GB, before its bytes', 'scan', [data(u8(4), u32(2 ** 32 - 1))]],
    ['a listing that stops short', 'scan', [data(u8(4), str('a')), close(1)]],
    ['an unknown kind of entry', 'stat', [data(u8(0), u8(9))]],
    ['a negative size', 'stat', [data(u8(0), file(-1))]],
    ['too few answers', 'stat', [close(1)]],
    ['too many answers', 'stat', [data(u8(1), u8(1))]],
    ['a file longer than announced', 'read', [data(u8(0), file(1), str('ab'))]],
    ['a file shorter than announced', 'read', [data(u8(0), file(3), str('ab'), u32(0), u8(0))]],
    ['a folder with content', 'read', [data(u8(0), u8(3), i64(0))]],
    ['an unanswered change', 'apply', [close(1)]],
    ['a change answered twice', 'apply', [data(u8(7), u8(7))]],
    ['a change outside the workspace', 'watch', [data(u8(1), str('../a'))]],
    ['a list answered twice', 'watch', [data(u8(3), str(''), u8(3), str(''))]],
  ])('loses its link for %s', async (_name, call, frames) => {
    const { stream, say, connect } = agentByHand();
    const sandbox = await connect();
    const settled = Promise.allSettled([CALLS[call](sandbox)]);
    await say(...frames);
    await settled;
    expect(sandbox.closed.reason).toMatchObject({
      code: 'damaged',
      message: expect.stringContaining('broke the protocol'),
    });
    expect(stream.errored).toBe(sandbox.closed.reason);
    await expect(sandbox.files.stat(['a'])).rejects.toBe(sandbox.closed.reason);
  });

  it('leaves no call hanging, and throws only our errors, whatever it says', async () => {
    const bytes = fc.array(fc.constantFrom(0, 0, 0, 1, 1, 2, 3, 97, 255), { maxLength: 40 }).map(Buffer.from);
    const anyFrame = fc.oneof(
      bytes.map((payload) => data(payload)),
      fc.tuple(fc.nat(14), fc.nat(1), bytes).map((parts) => frame(...parts)),
      fc.constantFrom(started, exit, close(1)),
    );
    const property = fc.asyncProperty(
      fc.constantFrom(...Object.keys(CALLS)),
      fc.array(anyFrame),
      async (call, frames) => {
        const { stream, say, connect } = agentByHand();
        const sandbox = await connect();
        const calling = CALLS[call](sandbox).catch((error) => error);
        await say(...frames);
        stream.destroy();
        const outcome = await calling;
        if (outcome instanceof Error) expect(outcome.name).toMatch(/^(SandpiperError|FileError)$/);
        expect(sandbox.closed.reason?.cause?.name ?? 'Error').toBe('Error');
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  it('fares the same wherever its bytes are cut, also when some of them are damaged', async () => {
    const answers = {
      spawn: [started, data(Buffer.from('output')), exit, close(1)],
      scan: [data(file(3), str('a'), u8(4)), data(str('b'), u8(0), u8(0)), close(1)],
      stat: [data(u8(0), file(3)), close(1)],
      read: [data(u8(0), file(3), str('ab')), data(str('c'), u32(0), u8(0)), close(1)],
    };
    const outcomeOf = async (call, chunks: Iterable<Uint8Array>) => {
      const { stream, connect } = agentByHand();
      const sandbox = await connect();
      // Damage can give two entries one name, which is for sync to notice.
      const scan = () => Readable.from(sandbox.files.scan([''])).toArray();
      const calling = (call === 'scan' ? scan() : CALLS[call](sandbox)).catch((error) => error);
      await turn();
      for (const chunk of chunks) stream.push(chunk);
      await turn();
      const broke = sandbox.closed.reason?.code === 'damaged';
      stream.destroy();
      const outcome = await calling;
      if (outcome instanceof Error) expect(outcome.name).toMatch(/^(SandpiperError|FileError)$/);
      expect(sandbox.closed.reason?.cause?.name ?? 'Error').toBe('Error');
      return broke ? 'broke the protocol' : outcome;
    };
    const damage = fc.array(fc.tuple(fc.nat(999), fc.oneof(fc.nat(16), fc.nat(255))), { maxLength: 3 });
    const calls = fc.constantFrom(...Object.keys(answers));
    const property = fc.asyncProperty(calls, damage, cuts, async (call, changes, sizes) => {
      const bytes = Buffer.concat(answers[call]);
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      const whole = await outcomeOf(call, [bytes]);
      if (changes.length === 0) expect(whole instanceof Error || whole === 'broke the protocol').toBe(false);
      expect(await outcomeOf(call, split(bytes, sizes))).toEqual(whole);
    });
    await fc.assert(property, { seed: 1, numRuns: scaled(1000, 30_000) });
  });

  it('cannot make the host buffer by granting credit and never reading', async () => {
    const { stream, say, connect } = agentByHand({ reads: false });
    const sandbox = await connect();
    void say(started, frame(FRAME.credit, 1, u8(0), u32(2 ** 32 - 1)));
    const process = await sandbox.spawn({ argv: ['x'] });
    process.stdin.write(Buffer.alloc(10_000_000));
    await turn();
    expect(stream.writableLength).toBeLessThan(4 * MAX_DATA);
  });
});

describe('a link', () => {
  it('sends no more input than there is credit for', async () => {
    const { sent, say, connect } = agentByHand();
    const sandbox = await connect();
    void say(started);
    (await sandbox.spawn({ argv: ['x'] })).stdin.write(Buffer.alloc(1_000_000));
    const total = () =>
      sent
        .filter(({ type }) => type === FRAME.data)
        .reduce((sum, { payload }) => sum + payload.length - 1, 0);
    await turn();
    expect(total()).toBe(INPUT_WINDOW);
    await say(frame(FRAME.credit, 1, u8(0), u32(5)));
    expect(total()).toBe(INPUT_WINDOW + 5);
  });

  it('reports a name or a target that is not UTF-8 as unreadable', async () => {
    const { say, connect } = agentByHand();
    const { files } = await connect();
    const link = [u8(2), u8(0), str('stamp'), raw(0xff), str('link')];
    void say(data(file(0), raw(97, 0xff), ...link, u8(0), u8(0)), close(1));
    expect(await scanned(files, [''])).toEqual({
      '': { 'a\ufffd': { kind: 'unreadable' }, link: { kind: 'unreadable' } },
    });
  });

  it('kills a process whose start was cancelled, without waiting for the agent', async () => {
    const { sent, say, connect } = agentByHand();
    const cancel = new AbortController();
    const starting = (await connect()).spawn({ argv: ['x'], signal: cancel.signal });
    cancel.abort();
    await expect(starting).rejects.toBe(cancel.signal.reason);
    await say(started);
    expect(sent.slice(-2)).toMatchObject([{ type: FRAME.signal, payload: u8(9) }, { type: FRAME.cancel }]);
  });

  it('refuses a command that is too long for a frame, and stays usable', async () => {
    const sandbox = await agentByHand().connect();
    await expect(sandbox.spawn({ argv: ['x'.repeat(2 ** 20)] })).rejects.toMatchObject({ code: 'usage' });
    expect(sandbox.closed.aborted).toBe(false);
  });

  it('says nothing after its goodbye, and keeps the output that came before the answer', async () => {
    const { stream, sent, say, connect } = agentByHand();
    const sandbox = await connect();
    void say(started);
    const process = await sandbox.spawn({ argv: ['x'] });
    const closing = sandbox.close();
    process.stdin.write('late');
    await say(data(Buffer.from('last words')));
    expect(sandbox.closed.aborted).toBe(false);
    await say(close(0));
    await closing;
    expect(sent.at(-1).type).toBe(FRAME.goodbye);
    expect(stream).toMatchObject({ destroyed: true, errored: null });
    expect(await text(process.stdout)).toBe('last words');
  });

  it('gives up on an agent that does not answer its goodbye', async () => {
    const { stream, connect } = agentByHand();
    const sandbox = await connect();
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    await Promise.all([sandbox.close(), vi.runAllTimersAsync()]);
    expect(stream.errored).toMatchObject({ code: 'unavailable' });
  });

  it('throws from a shutdown whose flush failed', async () => {
    const { say, connect } = agentByHand();
    const sandbox = await connect();
    void say(close(0, 1, 'The disk is full.'));
    await expect(sandbox.shutdown()).rejects.toThrow('The disk is full.');
  });

  it("closes with the stream's own reason, and tells a watch that it is lost", async () => {
    const { stream, say, connect } = agentByHand();
    const sandbox = await connect();
    const events = [];
    void say(data(u8(3), str('')));
    await sandbox.files.watch((event) => events.push(event));
    const reason = new SandpiperError('unavailable', 'The tab was closed.');
    stream.destroy(reason);
    await turn();
    expect(sandbox.closed.reason).toBe(reason);
    expect(events).toEqual([{ kind: 'lost' }]);
  });
});
