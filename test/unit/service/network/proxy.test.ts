import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { isListed, parseEntry, parseTarget } from '../../../../extension/service/contract/hosts';
import { PUBLIC, startNetwork } from '../../../support/network/rig';

describe('the proxy', () => {
  test('passes a listed host on, to the address that it checked and under its own name', async () => {
    const proxy = await startNetwork({ listed: ['site.test'] });
    const answer = await proxy.get('http://SITE.test./a?b');
    expect(answer).toMatch(/^HTTP\/1.1 200[^]*"url":"\/a\?b"[^]*"host":"SITE.test."/);
    expect(answer).not.toMatch(/other.test|authorization/);
    expect(await proxy.tunnel('site.test:443')).toMatch(/^HTTP\/1.1 200 Connection[^]*\/inner/);
    expect(proxy.connected).toEqual([`${PUBLIC} 80`, `${PUBLIC} 443`]);
    expect(proxy.attempts()).toEqual(['allowed site.test', 'allowed site.test']);
  });

  test('does not even look up a host that is not listed, nor a listed one on another port', async () => {
    const proxy = await startNetwork({ listed: ['site.test'] });
    expect(await proxy.get('http://secret-data.evil.test/')).toMatch(/^HTTP\/1.1 403[^]*not on this sandbox/);
    expect(await proxy.tunnel('site.test:22')).toMatch(/^HTTP\/1.1 403/);
    expect(proxy).toMatchObject({
      resolved: [],
      connected: [],
      asked: ['secret-data.evil.test', 'site.test:22'],
    });
    expect(proxy.attempts()).toEqual(['blocked secret-data.evil.test', 'blocked site.test:22']);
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
    const proxy = await startNetwork({ names: { 'inner.test': [address] }, answer: () => 'always' });
    expect(await proxy.tunnel('inner.test:443')).toMatch(/^HTTP\/1.1 403[^]*private network/);
    expect(proxy.connected).toEqual([]);
  });

  test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::1]', '[::ffff:7f00:1]', 'localhost'])(
    'never asks about %s',
    async (host) => {
      const proxy = await startNetwork({ answer: () => 'always' });
      expect(await proxy.get(`http://${host}/`)).toMatch(/^HTTP\/1.1 403/);
      expect(proxy).toMatchObject({ asked: [], connected: [] });
    },
  );

  test('of mixed answers uses the public address, and an inner one only if it is listed with its port', async () => {
    const names = { 'mixed.test': ['10.0.0.1', PUBLIC], 'db.test': ['10.0.0.2'] };
    const proxy = await startNetwork({ names, listed: ['mixed.test', 'db.test:5432', '10.0.0.2:5432'] });
    for (const authority of ['mixed.test:443', 'db.test:5432', '10.0.0.2:5432', '10.0.0.2:22'])
      await proxy.tunnel(authority);
    expect(proxy.connected).toEqual([`${PUBLIC} 443`, '10.0.0.2 5432', '10.0.0.2 5432']);
  });

  test.each([
    ['once', 200, []],
    ['always', 200, ['site.test']],
    ['deny', 403, []],
  ])('asks one time, and follows the answer %s', async (answer, status, after) => {
    const proxy = await startNetwork({ answer: () => answer });
    const answers = [
      ...(await Promise.all([proxy.get('http://site.test'), proxy.tunnel('site.test:443')])),
      await proxy.get('http://site.test'),
    ];
    expect(answers.map((one) => Number(one.split(' ')[1]))).toEqual([status, status, status]);
    expect(proxy.asked).toEqual(['site.test']);
    expect(proxy.sandbox.record.allowedHosts).toEqual(after);
  });

  test.each([
    'GET / HTTP/1.1\r\nHost: site.test\r\nConnection: close',
    'GET http://site.test@evil.test/ HTTP/1.1\r\nHost: x\r\nConnection: close',
    'CONNECT site.test:0 HTTP/1.1',
    '\0\0\0',
  ])('turns %j away', async (request) => {
    const proxy = await startNetwork({ listed: ['site.test'] });
    expect(await proxy.send(`${request}\r\n\r\n`)).toMatch(/^HTTP\/1.1 40[03]/);
    expect(proxy.connected).toEqual([]);
  });

  test('says in a refusal how to allow the host', async () => {
    const proxy = await startNetwork({ listed: ['db.test:5432'], names: { 'db.test': ['10.0.0.2'] } });
    expect(await proxy.tunnel('site.test:22')).toMatch(
      /^.*--allow site.test:22[^]*network box --allow site.test:22/,
    );
    expect(await proxy.tunnel('db.test:5432')).toContain('network box --allow 10.0.0.2:5432');
  });

  test('passes headers on before a body that is slow to come', async () => {
    const site = createServer((_request, response) => response.writeHead(200).flushHeaders());
    const socket = (await startNetwork({ listed: ['site.test'], site })).dial();
    socket.write('GET http://site.test/ HTTP/1.1\r\nHost: site.test\r\n\r\n');
    expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 200/);
  });

  test('keeps one connection outside for many requests, and makes another once the server has closed it', async () => {
    const site = createServer((request, response) => response.end(request.url));
    const proxy = await startNetwork({ listed: ['site.test'], site });
    const socket = proxy.dial();
    const get = async (path) => {
      socket.write(`GET http://site.test${path} HTTP/1.1\r\nHost: site.test\r\n\r\n`);
      return String(await once(socket, 'data'));
    };
    const [[outside], first] = await Promise.all([once(site, 'connection'), get('/one')]);
    expect([first, await get('/two')]).toEqual([
      expect.stringMatching(/one$/),
      expect.stringMatching(/two$/),
    ]);
    expect(proxy.connected).toHaveLength(1);
    await once(outside.end(), 'close');
    expect(await get('/three')).toMatch(/three$/);
  });

  test("declines Java's offer of h2c, and passes the request's body on", async () => {
    const proxy = await startNetwork({ listed: ['site.test'] });
    const offer = 'Connection: Upgrade, close\r\nUpgrade: h2c\r\nContent-Length: 4';
    const answer = await proxy.send(
      `POST http://site.test/ HTTP/1.1\r\nHost: site.test\r\n${offer}\r\n\r\nbody`,
    );
    expect(answer).toMatch(/^HTTP\/1.1 200[^]*"body":"body"/);
  });
});

describe('the list', () => {
  test.each([
    [' Example.COM. ', 'example.com'],
    ['https://example.com/', 'example.com'],
    ['example.com:8080', 'example.com:8080'],
    ['*.Example.com', '*.example.com'],
    ['localhost:5432', '127.0.0.1:5432'],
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
