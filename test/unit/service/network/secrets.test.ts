import { once } from 'node:events';
import { createServer as createPlainServer, request } from 'node:http';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { checkSecret } from '../../../../extension/service/features/secrets/request';
import { Values } from '../../../../extension/service/features/secrets/values';
import { privateAuthority } from '../../../support/network/certificates';
import { listening, startNetwork } from '../../../support/network/rig';

const VALUE = 'the-$&-true-value';
const authority = privateAuthority('DNS:api.test', 'DNS:other.test', 'DNS:localhost');

/** API_KEY is for api.test. other.test is allowed too, and is the same server. */
async function start({
  hosts = ['api.test'],
  handle = (_request, response) => response.end('fine'),
  ...options
} = {}) {
  const heard = [];
  const hear = (request, response) => (heard.push(request.headers), handle(request, response));
  const site = createServer(authority.server, hear);
  const servers = { 80: await listening(createPlainServer(hear)), ...options.servers };
  const rig = await startNetwork({ listed: ['other.test'], site, ca: authority.ca, ...options, servers });
  const placeholder = await rig.addSecret('API_KEY', hosts, VALUE);
  const ca = [rig.sandbox.record.authority.certificate, authority.ca];
  async function secure(host, tls = {}) {
    const socket = connect({ socket: await rig.open(`${host}:443`), servername: host, ca, ...tls });
    await once(socket, 'secureConnect');
    return socket;
  }
  async function begin(host, { headers, ...rest } = {}) {
    const socket = await secure(host);
    return request({
      createConnection: () => socket,
      headers: { host, 'x-key': placeholder, ...headers },
      ...rest,
    });
  }
  async function fetch(host, options) {
    const [answer] = await once((await begin(host, options)).end(), 'response');
    return Object.assign(answer, { body: await text(answer) });
  }
  return { ...rig, heard, site, placeholder, secure, begin, fetch };
}

describe('a secret', () => {
  test('takes the place of its placeholder in headers, Basic included, and nowhere else', async () => {
    const handle = async (request, response) => response.end(`${request.url} ${await text(request)}`);
    const { placeholder, heard, begin, fetch } = await start({ handle });
    await fetch('api.test', { headers: { authorization: `Bearer ${placeholder}` } });
    await fetch('api.test', { auth: `me:${placeholder}` });
    expect(heard).toMatchObject([
      { 'x-key': VALUE, authorization: `Bearer ${VALUE}` },
      { authorization: `Basic ${btoa(`me:${VALUE}`)}` },
    ]);
    const posting = await begin('api.test', { method: 'POST', path: `/${placeholder}` });
    expect(await text((await once(posting.end(placeholder), 'response'))[0])).toBe(
      `/${placeholder} ${placeholder}`,
    );
  });

  test('is not given to another host, whose TLS is left closed, nor after a redirect', async () => {
    const handle = (_request, response) => response.writeHead(307, { location: 'https://other.test/' }).end();
    const { placeholder, heard, secure, fetch } = await start({ handle });
    expect((await fetch('api.test')).statusCode).toBe(307);
    expect(heard).toHaveLength(1);
    await fetch('other.test');
    await fetch('other.test', { headers: { host: 'api.test' } });
    expect(heard.map((headers) => headers['x-key'])).toEqual([VALUE, placeholder, placeholder]);
    const issuerAt = async (host) => (await secure(host)).getPeerCertificate().issuer.CN;
    expect([await issuerAt('api.test'), await issuerAt('other.test')]).toEqual([
      'Sandpiper test',
      'authority',
    ]);
  });

  test.each([
    ['a forged Host', 'GET / HTTP/1.1\r\nHost: other.test'],
    ['a second Host', 'GET / HTTP/1.1\r\nHost: api.test\r\nHost: other.test'],
    ['another port', 'GET / HTTP/1.1\r\nHost: api.test:8443'],
    ['another host in the address', 'GET https://other.test/ HTTP/1.1\r\nHost: api.test'],
    ['TRACE', 'TRACE / HTTP/1.1\r\nHost: api.test'],
  ])('is not sent with %s', async (_what, head) => {
    const { placeholder, heard, secure } = await start();
    const socket = await secure('api.test');
    socket.write(`${head}\r\nX-Key: ${placeholder}\r\nConnection: close\r\n\r\n`);
    expect(await text(socket)).toMatch(/^HTTP\/1.1 40[03]/);
    expect(heard).toEqual([]);
  });

  test('is not sent on a connection whose TLS names another host', async () => {
    const { secure, attempts, heard } = await start();
    await expect(
      secure('api.test', { servername: 'other.test', rejectUnauthorized: false }),
    ).rejects.toThrow();
    expect([attempts().at(-1), heard]).toEqual(['refused api.test', []]);
  });

  test.each([
    ['an unknown authority', 'api.test', { ca: privateAuthority('DNS:api.test').ca }],
    ['a certificate for other names', 'third.test', {}],
  ])('is not sent to a server with %s', async (_what, host, options) => {
    const { fetch, heard } = await start({ hosts: [host], ...options });
    expect((await fetch(host)).body).toContain('could not be verified');
    expect(heard).toEqual([]);
  });

  test('travels without TLS only to this computer', async () => {
    const { placeholder, heard, send } = await start({ hosts: ['api.test', '127.0.0.1'] });
    const get = (host) =>
      `GET http://${host}/ HTTP/1.1\r\nHost: ${host}\r\nX-Key: ${placeholder}\r\nConnection: close\r\n\r\n`;
    expect(await send(get('api.test'))).toContain('only over TLS');
    expect(await send(get('localhost'), '127.0.0.1:80')).toMatch(/fine$/);
    expect(heard).toMatchObject([{ 'x-key': VALUE }]);
  });

  test('keeps to a port that was named', async () => {
    const { placeholder, heard, fetch } = await start({ hosts: ['other.test:8443'] });
    await fetch('other.test');
    expect(heard).toMatchObject([{ 'x-key': placeholder }]);
  });

  test("is taken out of an answer's headers", async () => {
    const handle = ({ headers }, response) =>
      response.writeHead(400, headers['x-key'], { echo: [headers['x-key'], headers.authorization] }).end();
    const { placeholder, fetch } = await start({ handle });
    const answer = await fetch('api.test', { auth: `me:${placeholder}` });
    expect(answer).toMatchObject({
      statusMessage: placeholder,
      headers: { echo: `${placeholder}, Basic ${btoa(`me:${placeholder}`)}` },
    });
  });

  test('whose value went with the service is refused, with the remedy', async () => {
    const { values, sandbox, fetch, heard } = await start();
    values.forget(sandbox.record.secrets[0]);
    expect((await fetch('api.test')).body).toContain('sandpiper secret box --add API_KEY@api.test');
    expect(heard).toEqual([]);
  });

  test('keeps its host on the list', async () => {
    const { network } = await start();
    await expect(network.list.revoke(['api.test'])).rejects.toThrow('--remove API_KEY');
  });
});

describe("a secret's host", () => {
  test('streams both ways, with nothing held back', async () => {
    const handle = (request, response) => (response.flushHeaders(), request.pipe(response));
    const posting = await (await start({ handle })).begin('api.test', { method: 'POST' });
    posting.flushHeaders();
    const [answer] = await once(posting, 'response');
    for (const part of ['one', 'two']) {
      posting.write(part);
      expect(String(await once(answer, 'data'))).toBe(part);
    }
    posting.on('error', () => undefined).destroy();
  });

  test('can be a WebSocket, or decline to be one', async () => {
    const { site, placeholder, secure } = await start();
    new WebSocketServer({ server: site, path: '/' }).on('connection', (socket, { headers }) =>
      socket.on('message', (message) => socket.send(`${message} ${headers['x-key'] === VALUE}`)),
    );
    const open = async (path) => {
      const socket = await secure('api.test');
      return new WebSocket(`wss://api.test${path}`, {
        createConnection: () => socket,
        headers: { 'x-key': placeholder },
      });
    };
    const socket = await open('/');
    await once(socket, 'open');
    socket.send('hello');
    expect(String((await once(socket, 'message'))[0])).toBe('hello true');
    await expect(once(await open('/elsewhere'), 'open')).rejects.toThrow('400');
  });

  test('still speaks other protocols, whichever side begins', async () => {
    const servers = {
      22: await listening(createTcpServer((socket) => socket.pipe(socket))),
      3306: await listening(createTcpServer((socket) => socket.end('greeting'))),
    };
    const { lookUp, dial } = await start({ listed: ['api.test:22', 'api.test:3306'], servers });
    const address = await lookUp('api.test');
    expect(await text(dial(`${address}:22`).end('SSH-2.0'))).toBe('SSH-2.0');
    expect(await text(dial(`${address}:3306`))).toBe('greeting');
  });
});

test('a value is taken back after a restart only if it is the same', () => {
  const stored = new Values().add(VALUE);
  const values = new Values();
  expect([values.restore(stored, 'another'), values.restore(stored, `${VALUE}\n`)]).toEqual([false, true]);
  expect(values.of(stored)).toBe(VALUE);
});

test.each([
  [{ name: 'sk-pasted-value' }, 'letters, digits'],
  [{ hosts: [] }, 'Name the hosts'],
  [{ hosts: ['a b'] }, 'cannot be on the network list'],
  [{ value: '\n' }, 'is empty'],
  [{ value: 'a\r\nX-Other: b' }, 'one line'],
])('a secret with %j is refused', (given, message) =>
  expect(() => checkSecret({ name: 'KEY', hosts: ['a.test'], value: 'v', ...given })).toThrow(message),
);
