import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { bufferOutput, dropInput, negotiated, outcomeOf } from '../../../support/negotiated';
import { noise } from '../../../support/files-suite';
import { SLOW_RM } from '../../../support/shell-sandbox';

const both = (sandbox) => (dropInput(sandbox), bufferOutput(sandbox));
const SANDBOXES = {
  'streaming output': { without: ['streamingOutput'], alter: bufferOutput },
  'duplex commands': { without: ['duplexCommands'], alter: dropInput },
  'anything but BusyBox': { declared: [], alter: both, tools: 'busybox' },
};

function relayFolder({ requests }) {
  return requests.flatMap(({ argv }) => argv).find((word) => word.startsWith('/tmp/.sandpiper-tmp-'));
}

function leftovers(sandbox) {
  return readdirSync('/tmp').filter((name) => `/tmp/${name}`.startsWith(relayFolder(sandbox)));
}

describe.for(Object.keys(SANDBOXES))('a program in a sandbox without %s', (name) => {
  const open = () => negotiated(SANDBOXES[name]);

  test('answers each line while it runs', async () => {
    const process = await (
      await open()
    ).spawn({ argv: ['sh', '-c', 'echo $$; while read -r l; do echo "got $l"; done'] });
    let heard = '';
    process.stdout.on('data', (chunk) => (heard += chunk));
    process.stdin.write('one\n');
    await expect.poll(() => heard).toBe(`${process.pid}\ngot one\n`);
    process.stdin.end('two\n');
    expect(await process.ended).toEqual({ kind: 'exit', code: 0 });
    await expect.poll(() => heard).toBe(`${process.pid}\ngot one\ngot two\n`);
  });

  test('passes bytes and arguments through unchanged, and leaves nothing behind', async () => {
    const { spawn, sandbox } = await open();
    const bytes = noise(400_001);
    const process = await spawn({
      argv: ['sh', '-c', 'cat; printf %s "$1$X" >&2; exit 143', 'sh', `'$(a)\n*`],
      env: { X: 'x' },
    });
    process.stdin.end(bytes);
    const { stdout, ...rest } = await outcomeOf(process);
    expect(rest).toEqual({ stderr: `'$(a)\n*x`, end: { kind: 'exit', code: 143 } });
    expect(stdout.equals(bytes)).toBe(true);
    await expect.poll(() => leftovers(sandbox)).toEqual([]);
    expect(readdirSync(sandbox.root)).toEqual([]);
  });

  test('need not wait for input that never ends', async () => {
    const { spawn } = await open();
    const outcome = await outcomeOf(await spawn({ argv: ['no-such-program'] }));
    expect(outcome).toMatchObject({ stderr: expect.stringContaining('not found'), end: { code: 127 } });
  });

  test('can be killed', async () => {
    const process = await (await open()).spawn({ argv: ['sh', '-c', 'echo up; sleep 600'] });
    await once(process.stdout, 'readable');
    await process.signal('SIGKILL');
    expect(await outcomeOf(process)).toMatchObject({ stdout: Buffer.from('up\n'), end: { kind: 'signal' } });
  });
});

test('unread output holds a polled program back, instead of filling the disk, and goes with it', async () => {
  const { spawn, sandbox, close } = await negotiated({
    ...SANDBOXES['streaming output'],
    standIns: { rm: SLOW_RM },
  });
  const process = await spawn({ argv: ['yes'] });
  const pieces = () => readdirSync(relayFolder(sandbox)).filter((name) => /^out\.\d/.test(name)).length;
  await expect.poll(pieces).toBe(48);
  const polls = sandbox.requests.length;
  await expect.poll(() => sandbox.requests.length).toBeGreaterThan(polls + 3);
  expect(pieces()).toBe(48);
  process.dispose();
  await close();
  expect(leftovers(sandbox)).toEqual([]);
});

test('a program whose input cannot be staged is stopped, and told of', async () => {
  const { spawn, sandbox } = await negotiated(SANDBOXES['duplex commands']);
  const process = await spawn({ argv: ['cat'] });
  sandbox.files.apply = async () => [{ problem: 'full' }];
  process.stdin.end(noise(100_000));
  expect(await outcomeOf(process)).toMatchObject({
    stderr: expect.stringContaining('disk is full'),
    end: { code: 1 },
  });
});
