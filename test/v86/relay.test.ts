import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Sandbox, SandboxRef } from '../../extension/sandbox/provider';
import { sh, V86Bench } from '../support/v86';
import { startRelay } from '../support/v86-relay';

const GREETED = 'cat < /dev/tcp/192.0.2.1/7000';

const bench = new V86Bench().warmed();
const relay = await startRelay();
let ref: SandboxRef;
let sandbox: Sandbox;

beforeAll(async () => void ({ ref, sandbox } = await bench.boot({ relayUrl: relay.url })));
afterAll(async () => {
  await bench.dispose();
  relay.server.close();
});

test('a relay is said to bypass the network list', async () => {
  expect((await bench.provider.traits({ relayUrl: relay.url })).isolation).toContain(
    'bypasses the network list',
  );
  expect((await bench.provider.traits({})).isolation).toContain('network by permission');
});

test('a machine gets its address and name server from the relay, and has TCP', async () => {
  await expect.poll(() => sh(sandbox, 'cat /etc/resolv.conf')).toBe('nameserver 192.0.2.1\n');
  expect(await sh(sandbox, GREETED)).toBe('hello from the relay\n');
});

test('a lost relay is logged without its path, and tried again', async () => {
  for (const client of relay.server.clients) client.terminate();
  await expect
    .poll(() => bench.log.filter((line) => line.startsWith('Connected to the relay')))
    .toHaveLength(2);
  expect(await sh(sandbox, GREETED)).toBe('hello from the relay\n');
  expect(bench.log.join('\n')).toContain('out of reach');
  expect(bench.log.join('\n')).not.toContain('private-path');
});

test('a fork has a hardware address of its own, and a destroy hangs up', async () => {
  const checkpoints = bench.provider.checkpoints!;
  const fork = bench.newRef({ relayUrl: relay.url });
  await checkpoints.fork(fork, ref, await checkpoints.save(ref, bench.operation()), bench.operation());
  const child = await bench.start(fork);
  await expect.poll(() => sh(child, GREETED)).toBe('hello from the relay\n');
  expect(relay.senders.size).toBe(2);

  await bench.destroyAll();
  await expect.poll(() => relay.server.clients.size).toBe(0);
});
