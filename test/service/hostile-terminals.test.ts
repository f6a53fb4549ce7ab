import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { hostileOutput } from '../support/escape-sequences';
import { openTerminal } from '../support/terminal-view';
import { scaled } from '../support/thorough';

const MB = 2 ** 20;
const sandpiper = new Sandpiper();
let client;
beforeAll(async () => {
  client = await sandpiper.connect();
  for (const name of ['hostile', 'other']) await client.call.boot({ name, provider: 'local' });
});
afterAll(() => sandpiper.dispose());

const memory = async () => (await client.call.status()).memoryBytes / MB;

/** A terminal whose viewer reads everything and draws nothing. */
async function start(command: string) {
  const { id } = await client.call.createTerminal('hostile', 'test');
  const link = await client.attachTerminal(id, { columns: 100, rows: 30 });
  onTestFinished(() => client.call.closeTerminal(id));
  const viewer = { link, bytes: 0 };
  void (async () => {
    for await (const { data } of link.events) viewer.bytes += data?.length ?? 0;
  })().catch(() => undefined);
  await link.write(Buffer.from(`${command}\r`));
  return viewer;
}

/** Uses the other sandbox all the while. Returns the service's memory after each answer. */
async function useOther(seconds: number) {
  const other = await openTerminal(client, 'other');
  const samples = [];
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await delay(200)) {
    await other.type(`echo "round-$((${samples.length}))."\r`);
    await other.sees(`round-${samples.length}.`);
    samples.push(await memory());
  }
  await client.call.closeTerminal(other.id);
  return samples;
}

test('huge counts stall neither the service nor a viewer', async () => {
  const view = await openTerminal(client, 'hostile');
  await view.type(String.raw`printf 'x\e[2147483647%s' S T L M I Z b; echo; echo done-$((1+1))` + '\r');
  await view.sees('done-2');
  expect(await sandpiper.sh('other', 'echo ok')).toBe('ok\n');
  await client.call.closeTerminal(view.id);
});

test('a program that asks and never reads does not grow the service', async () => {
  const asks = String.raw`yes "$(printf '\033[c\033[c\033[c\033[c')" | head -c ${scaled(10, 100) * MB}`;
  const viewer = await start(
    `stty raw -echo; touch waiting; until [ -e go ]; do sleep 0.1; done; ${asks}; touch asked; sleep 600`,
  );
  await expect.poll(() => sandpiper.sh('hostile', 'ls')).toContain('waiting');
  viewer.link.detach();
  const before = await memory();
  await sandpiper.sh('hostile', 'touch go; until [ -e asked ]; do sleep 0.1; done');
  expect((await memory()) - before).toBeLessThan(100);
});

test('under random escape sequences, another sandbox goes on answering and memory stays level', async () => {
  const noise = Buffer.concat(fc.sample(hostileOutput, { seed: 1, numRuns: 150 }));
  await sandpiper.ok(['exec', 'hostile', '--', 'sh', '-c', 'cat > noise'], { input: noise });
  const viewer = await start('stty raw -echo; while :; do cat noise; done');
  await expect.poll(() => viewer.bytes).toBeGreaterThan(noise.length / 4);
  const printed = viewer.bytes;

  const samples = await useOther(scaled(6, 60));
  expect(viewer.bytes).toBeGreaterThan(printed);
  const peak = (from, to) => Math.max(...samples.slice(from * samples.length, to * samples.length));
  expect(peak(1 / 2, 1) - peak(0, 1 / 2)).toBeLessThan(50);
  expect(await sandpiper.ok(['log', 'hostile'])).not.toContain('scrollback was dropped');
  console.log(
    `${samples.length} answers, ${viewer.bytes} bytes, MB by quarter:`,
    [0, 1, 2, 3].map((n) => Math.round(peak(n / 4, (n + 1) / 4))),
  );
});
