import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { record, timed } from './measure';

const COSTLY = String.raw`\033[2147483647S\033cx\033[2147483647b\033[c`;

test('an echo beside a flood of escape sequences', async () => {
  const client = await Sandpiper.forTest().connect();
  const open = async (name: string, command: string) => {
    await client.call.boot({ name, provider: 'local' });
    const { id } = await client.call.createTerminal(name);
    const link = await client.attachTerminal(id, { columns: 100, rows: 30 });
    const terminal = { link, bytes: 0, onOutput: () => {} };
    void (async () => {
      for await (const { data } of link.events) {
        terminal.bytes += data?.length ?? 0;
        terminal.onOutput();
      }
    })().catch(() => undefined);
    await link.write(Buffer.from(`${command}\r`));
    return terminal;
  };
  const quiet = await open('quiet', 'cat');
  const echoes = async () => {
    await delay(1000);
    const samples = [];
    for (let count = 0; count < 40; count++, await delay(50)) {
      const echoed = new Promise<void>((resolve) => (quiet.onOutput = resolve));
      samples.push(await timed(() => Promise.all([quiet.link.write(Buffer.from('x')), echoed])));
    }
    return samples;
  };

  const alone = await echoes();
  const flood = await open('flood', `stty raw -echo; yes "$(printf '${COSTLY}')"`);
  const samples = await echoes();
  expect(flood.bytes).toBeGreaterThan(4096);
  record({
    work: 'Echo through the service, while another sandbox prints costly escape sequences',
    samples,
    peer: { name: 'with no flood', samples: alone },
  });
});
