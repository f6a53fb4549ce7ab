import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EgressPolicy } from '../../../extension/service/features/network/egress-policy';
import { isListed, parseEntry, parseTarget } from '../../../extension/service/features/network/hosts';
import { HttpProxy } from '../../../extension/service/features/network/proxy';

const PUBLIC = '93.184.215.14';

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A proxy whose resolver is a table, and whose every connection goes to one site on loopback. */
async function startProxy({ listed = [], names = {}, answer = undefined } = {}) {
  const seen = { resolved: [], connected: [], asked: [], attempts: [] };
  const site = await listening(
    createHttpServer(async (request, response) =>
      response.end(JSON.stringify({ url: request.url, headers: request.headers, body: await text(request) })),
    ),
  );
  const policy = new EgressPolicy(
    {
      listed: async () => listed,
      ask: async (entry) => (seen.asked.push(entry), answer?.(entry)),
      allowAlways: async (entry) => void listed.push(entry),
      note: ({ outcome, target }) => seen.attempts.push(`${outcome} ${target}`),
    },
    {
      resolve: async (host) => (seen.resolved.push(host), names[host] ?? [PUBLIC]),
      connect: async (address, port) => (
        seen.connected.push(`${address} ${port}`),
        connect(site, '127.0.0.1')
      ),
    },
  );
  const proxy = new HttpProxy(policy, () => {});
  onTestFinished(() => proxy.cut());
  const port = await listening(createServer({ allowHalfOpen: true }, (socket) => proxy.accept(socket)));
  const send = (bytes) => {
    const socket = connect(port, '127.0.0.1');
    socket.write(bytes);
    return text(socket);
  };
  const INNER = 'GET /inner HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n';
  return {
    ...seen,
    send,
    get: (url) =>
      send(`GET ${url} HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\nConnection: close\r\n\r\n`),
    tunnel: (authority) => send(`CONNECT ${authority} HTTP/1.1\r\n\r\n${INNER}`),
  };
}

describe('the proxy', () => {
  test('passes a listed host on, to the address that it checked and under its own name', async () => {
    const proxy = await startProxy({ listed: ['site.test'] });
    const answer = await proxy.get('http://SITE.test./a?b');
    expect(answer).toMatch(/^HTTP\/1.1 200[^]*"url":"\/a\?b"[^]*"host":"SITE.test."/);
    expect(answer).not.toMatch(/other.test|authorization/);
    expect(await proxy.tunnel('site.test:443')).toMatch(/^HTTP\/1.1 200 Connection[^]*\/inner/);
    expect(proxy.connected).toEqual([`${PUBLIC} 80`, `${PUBLIC} 443`]);
    expect(proxy.attempts).toEqual(['allowed site.test', 'allowed site.test']);
  });

  test('does not even look up a host that is not listed, nor a listed one on another port', async () => {
    const proxy = await startProxy({ listed: ['site.test'] });
    expect(await proxy.get('http://secret-data.evil.test/')).toMatch(/^HTTP\/1.1 403[^]*not on this sandbox/);
    expect(await proxy.tunnel('site.test:22')).toMatch(/^HTTP\/1.1 403/);
    expect(proxy).toMatchObject({
      resolved: [],
      connected: [],
      asked: ['secret-data.evil.test', 'site.test:22'],
    });
    expect(proxy.attempts).toEqual(['blocked secret-data.evil.test', 'blocked site.test:22']);
  });

  const INNER_ADDRESSES = [
    '127.0.0.1',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.1.1',
    '100.64.0.1',
    '0.0.0.0',
    '::1',
    'fe80::1',
    'fd00::1',
    '::ffff:10.0.0.1',
    '64:ff9b::a00:1',
    '::',
    '::a00:1',
  ];

  test.each(INNER_ADDRESSES)('refuses %s after resolving, whatever the user answers', async (address) => {
    const proxy = await startProxy({ names: { 'inner.test': [address] }, answer: () => 'always' });
    expect(await proxy.tunnel('inner.test:443')).toMatch(/^HTTP\/1.1 403[^]*private network/);
    expect(proxy.connected).toEqual([]);
  });

  test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::1]', '[::ffff:7f00:1]'])(
    'never asks about %s',
    async (host) => {
      const proxy = await startProxy({ answer: () => 'always' });
      expect(await proxy.get(`http://${host}/`)).toMatch(/^HTTP\/1.1 403/);
      expect(proxy).toMatchObject({ asked: [], connected: [] });
    },
  );

  test('of mixed answers uses the public address, and an inner one only if it is listed with its port', async () => {
    const names = { 'mixed.test': ['10.0.0.1', PUBLIC], 'db.test': ['10.0.0.2'] };
    const proxy = await startProxy({ names, listed: ['mixed.test', 'db.test:5432', '10.0.0.2:5432'] });
    for (const authority of ['mixed.test:443', 'db.test:5432', '10.0.0.2:5432', '10.0.0.2:22'])
      await proxy.tunnel(authority);
    expect(proxy.connected).toEqual([`${PUBLIC} 443`, '10.0.0.2 5432', '10.0.0.2 5432']);
  });

  test.each([
    ['once', 200, []],
    ['always', 200, ['site.test']],
    ['deny', 403, []],
  ])('asks one time, and follows the answer %s', async (answer, status, after) => {
    const listed = [];
    const proxy = await startProxy({ listed, answer: () => answer });
    const answers = [
      ...(await Promise.all([proxy.get('http://site.test'), proxy.tunnel('site.test:443')])),
      await proxy.get('http://site.test'),
    ];
    expect(answers.map((one) => Number(one.split(' ')[1]))).toEqual([status, status, status]);
    expect(proxy.asked).toEqual(['site.test']);
    expect(listed).toEqual(after);
  });

  test.each([
    'GET / HTTP/1.1\r\nHost: site.test\r\nConnection: close',
    'GET http://site.test@evil.test/ HTTP/1.1\r\nHost: x\r\nConnection: close',
    'CONNECT site.test:0 HTTP/1.1',
    '\0\0\0',
  ])('turns %j away', async (request) => {
    const proxy = await startProxy({ listed: ['site.test'] });
    expect(await proxy.send(`${request}\r\n\r\n`)).toMatch(/^HTTP\/1.1 40[03]/);
    expect(proxy.connected).toEqual([]);
  });
});

describe('the list', () => {
  test.each([
    [' Example.COM. ', 'example.com'],
    ['https://example.com/', 'example.com'],
    ['example.com:8080', 'example.com:8080'],
    ['*.Example.com', '*.example.com'],
    ['bücher.test', 'xn--bcher-kva.test'],
    ['[::FFFF:10.0.0.1]:81', '10.0.0.1:81'],
  ])('stores %j as %j', (typed, stored) => expect(parseEntry(typed)).toBe(stored));

  test.each(['', '*', '*.com', '*.10.0.0.1', 'a b', 'example.com/path', 'example.com:99999', 'a;b'])(
    'refuses %j',
    (typed) => expect(() => parseEntry(typed)).toThrow('cannot be on the network list'),
  );

  test('a wildcard covers what is below its domain, and nothing that only looks so', () => {
    const covers = (authority) => isListed(['*.example.com'], parseTarget(authority, 443));
    expect(['a.example.com', 'a.b.example.com'].map(covers)).toEqual([true, true]);
    expect(
      ['example.com', 'badexample.com', 'a.example.com.evil.test', 'a.example.com:22'].filter(covers),
    ).toEqual([]);
  });
});
