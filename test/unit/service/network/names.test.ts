import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PUBLIC, startNetwork } from '../../../support/network/rig';

const GET = 'GET / HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\n\r\n';

test('an allowed name gets a lasting address of its own, which leads out through the policy', async () => {
  const rig = await startNetwork({ listed: ['site.test:8080', '*.wild.test'] });
  const address = await rig.lookUp('SITE.test');
  expect(rig.resolved).toEqual([]);
  expect(await rig.send(GET, `${address}:8080`)).toMatch(/^HTTP\/1.1 200/);
  expect(rig.connected).toEqual([`${PUBLIC} 8080`]);
  expect(await rig.lookUp('site.test', 'AAAA')).toBe('NOERROR');
  expect(await rig.lookUp('a.wild.test')).not.toBe(address);
  await rig.reconnect();
  expect(await rig.lookUp('site.test')).toBe(address);
});

test('any other name does not exist, is not looked up outside, and shows as one attempt', async () => {
  const rig = await startNetwork();
  const answers = await Promise.all(['A', 'AAAA'].map((type) => rig.lookUp('home.test', type)));
  expect([...answers, await rig.lookUp('stolen-words.home.test', 'TXT')]).toEqual(Array(3).fill('NXDOMAIN'));
  expect(rig.attempts()).toEqual(['blocked home.test', 'blocked stolen-words.home.test']);
  expect(rig.resolved).toEqual([]);
});

test('a name that was refused a moment ago is found as soon as it is allowed', async () => {
  const user = {};
  const rig = await startNetwork({ answer: () => user.answer });
  expect(await rig.lookUp('site.test')).toBe('NXDOMAIN');
  user.answer = 'once';
  expect(await rig.lookUp('site.test')).toMatch(/^127\./);
});

test('a look-up waits for the user, and ssh to a host that is allowed for the web asks again', async () => {
  const rig = await startNetwork({ answer: (entry) => (entry === 'site.test' ? 'once' : 'deny') });
  const address = await rig.lookUp('site.test');
  expect(await rig.send('', `${address}:22`)).toBe('');
  expect(rig.asked).toEqual(['site.test', 'site.test:22']);
  expect(rig.attempts()).toEqual(['blocked site.test:22']);
});

test('localhost and reverse look-ups bother nobody, and a listed address has a name', async () => {
  const rig = await startNetwork({ listed: ['10.0.0.5:5432'], answer: () => 'always' });
  expect([await rig.lookUp('app.localhost'), await rig.lookUp('1.0.0.127.in-addr.arpa', 'PTR')]).toEqual([
    '127.0.0.1',
    'NXDOMAIN',
  ]);
  await rig.send(GET, `${await rig.lookUp('10.0.0.5.address.internal')}:5432`);
  expect(await rig.lookUp('10.0.0.6.address.internal')).toBe('NXDOMAIN');
  expect(rig).toMatchObject({ asked: [], connected: ['10.0.0.5 5432'] });
});

test("a name does not lead to the sandbox's own server on the same port", async () => {
  const rig = await startNetwork({ listed: ['db.test:5432'], busyPorts: [5432] });
  expect(await rig.lookUp('db.test')).toBe('NXDOMAIN');
  expect(rig.log.join()).toContain('port 5432 is in use inside');
});

test('ports are let go of when idle, and for all but the latest names', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const rig = await startNetwork({ listed: ['*.wild.test'] });
  for (let n = 0; n < 40; n++) await rig.lookUp(`host-${n}.wild.test`);
  expect(rig.inside.size).toBe(1 + 16 * 3);
  vi.runAllTimers();
  expect([...rig.inside.keys()]).toEqual(['127.0.0.1:3128']);
});

test('no query, however garbled, reaches outside or stops the next from being answered', async () => {
  const rig = await startNetwork({ listed: ['site.test'] });
  const header = Buffer.from([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
  for (const bytes of fc.sample(fc.uint8Array({ maxLength: 40 }), { seed: 1, numRuns: 500 }))
    await rig.query(Buffer.concat([header, bytes])).catch(() => undefined);
  expect(await rig.lookUp('site.test')).toMatch(/^127\./);
  expect(rig).toMatchObject({ resolved: [], connected: [] });
});
