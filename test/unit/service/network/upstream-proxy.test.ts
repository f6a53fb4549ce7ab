import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { expect, test } from 'vitest';
import { privateAuthority } from '../../../support/network/certificates';
import { listening, PUBLIC, startNetwork } from '../../../support/network/rig';

/** It answers for every site itself. In a tunnel it speaks first, as an ssh server does. */
async function startProxy(server = createServer(), status = 200) {
  const requests = [];
  const note = ({ method, url, headers }) => {
    const login = atob(headers['proxy-authorization']?.slice('Basic '.length) ?? '');
    requests.push(`${method} ${url} ${login}`.trim());
  };
  server.on('request', (request, response) => (note(request), response.end('by proxy')));
  server.on(
    'connect',
    (request, socket) => (note(request), socket.end(`HTTP/1.1 ${status} X\r\n\r\nby tunnel`)),
  );
  return { requests, servers: { 8080: await listening(server) } };
}

test("connections leave through the user's proxy, with its login, also for a name that only it knows", async () => {
  const { requests, servers } = await startProxy();
  const address = 'http://me:p%40ss@proxy.test:8080';
  const environment = { http_proxy: address, HTTPS_PROXY: address };
  const rig = await startNetwork({
    listed: ['site.test', 'site.test:22'],
    names: { 'site.test': [] },
    environment,
    servers,
  });
  const inside = await rig.lookUp('site.test');
  expect(await rig.get('http://site.test/a')).toMatch(/by proxy$/);
  expect(
    await rig.send('GET /b HTTP/1.1\r\nHost: site.test\r\nConnection: close\r\n\r\n', `${inside}:80`),
  ).toMatch(/by proxy$/);
  expect(await rig.send('', `${inside}:22`)).toBe('by tunnel');
  expect(await rig.tunnel('other.test:443')).toMatch(/^HTTP\/1.1 403/);
  expect(requests).toEqual([
    'GET http://site.test/a me:p@ss',
    'GET http://site.test/b me:p@ss',
    'CONNECT site.test:22 me:p@ss',
  ]);
  expect(JSON.stringify([rig.log, rig.network.variables])).not.toMatch(/p(@|%40)ss/);
});

test('no_proxy and private addresses go directly, and a name that is private here is still refused', async () => {
  const { requests, servers } = await startProxy();
  const environment = { https_proxy: 'proxy.test:8080', no_proxy: 'x, .Near.test:443,93.184.0.0/16' };
  const listed = ['a.near.test', 'notnear.test', 'inner.test', '10.0.0.5', PUBLIC];
  const rig = await startNetwork({ listed, environment, servers, names: { 'inner.test': ['10.0.0.1'] } });
  for (const host of listed) await rig.tunnel(`${host}:443`);
  expect(requests).toEqual(['CONNECT notnear.test:443']);
  expect(rig.connected).toEqual([`${PUBLIC} 443`, 'proxy.test 8080', '10.0.0.5 443', `${PUBLIC} 443`]);
});

test('a proxy that refuses is named, without its login', async () => {
  const { servers } = await startProxy(undefined, 407);
  const environment = { https_proxy: 'http://me:word@proxy.test:8080' };
  const rig = await startNetwork({ listed: ['site.test'], environment, servers });
  expect(await rig.tunnel('site.test:443')).toMatch(
    /^HTTP\/1.1 502[^]*Your proxy proxy.test:8080 failed \(it answered 407\)/,
  );
});

test('a proxy may speak TLS, and is then verified', async () => {
  const { ca, server } = privateAuthority('DNS:proxy.test');
  const { servers } = await startProxy(createTlsServer(server));
  const through = async (host) => {
    const environment = { https_proxy: `https://${host}:8080` };
    return (await startNetwork({ listed: ['site.test'], environment, servers, ca })).tunnel('site.test:443');
  };
  expect(await through('proxy.test')).toMatch(/by tunnel$/);
  expect(await through('other.test')).toMatch(/^HTTP\/1.1 502/);
});

test('a proxy may speak SOCKS', async () => {
  const socks = createTcpServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    await once(socket, 'data');
    socket.end(`for ${request.subarray(5, -2)}`);
  });
  const environment = { ALL_PROXY: 'socks5h://proxy.test' };
  const rig = await startNetwork({
    listed: ['site.test'],
    environment,
    servers: { 1080: await listening(socks) },
  });
  expect(await rig.tunnel('site.test:443')).toMatch(/for site.test$/);
});
