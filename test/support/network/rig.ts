// One sandbox's network, with no sandbox: the test itself connects to what would listen inside.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { decode, encode } from 'dns-packet';
import { onTestFinished } from 'vitest';
import { Grants } from '../../../extension/service/features/network/list/grants';
import { SandboxNetwork } from '../../../extension/service/features/network/sandbox-network';
import { checkSecret } from '../../../extension/service/features/secrets/request';
import { SandboxSecrets } from '../../../extension/service/features/secrets/sandbox-secrets';
import { Values } from '../../../extension/service/features/secrets/values';
import { temporaryFolder } from '../folders';

/** Only ever compared. Every connection goes to loopback. */
export const PUBLIC = '93.184.215.14';

export async function listening(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

const describing = async (request, response) =>
  response.end(JSON.stringify({ url: request.url, headers: request.headers, body: await text(request) }));

/** Its resolver is the table `names`. A connection goes to the server that `servers` has for its port, or to `site`. */
export async function startNetwork(options = {}) {
  const { listed = [], names = {}, answer, environment = {}, ca, servers = {}, busyPorts = [] } = options;
  const seen = { resolved: [], connected: [], asked: [], log: [] };
  const site = await listening(options.site ?? createHttpServer(describing));
  const sandbox = {
    name: 'box',
    record: { identity: 'test', allowedHosts: listed },
    update: async (change) => void Object.assign(sandbox.record, change(sandbox.record)),
    environment: { HOME: temporaryFolder(), ...environment },
    log: { write: (line) => seen.log.push(line) },
    attempt: (_what, step) => step(),
    touch() {},
  };
  const values = new Values();
  const secrets = new SandboxSecrets(sandbox, values, () => {});
  const network = new SandboxNetwork(sandbox, {
    grants: new Grants(temporaryFolder()),
    ask: async (entry) => (seen.asked.push(entry), answer?.(entry)),
    onDidChange: () => network.enforce(),
    secrets,
    eavesdrop: () => undefined,
    trusted: () => createSecureContext({ ca }),
    dialer: {
      resolve: async (host) => (seen.resolved.push(host), names[host] ?? [PUBLIC]),
      async connect(address, port) {
        seen.connected.push(`${address} ${port}`);
        const socket = connect({ port: servers[port] ?? site, host: '127.0.0.1', allowHalfOpen: true });
        await once(socket, 'connect');
        return socket;
      },
    },
  });

  /** The real port of each address and port inside. */
  const inside = new Map();
  let answerName;
  const agent = {
    async listen(port, onConnection, { address = '127.0.0.1', signal } = {}) {
      if (busyPorts.includes(port)) throw new Error('The port is in use.');
      inside.set(`${address}:${port}`, await listening(createServer({ allowHalfOpen: true }, onConnection)));
      signal?.addEventListener('abort', () => inside.delete(`${address}:${port}`));
    },
    answerDatagrams: async (_port, answer) => void (answerName = answer),
  };
  const attach = () => network.attach({ sandbox: agent, capabilities: { network: { available: true } } });
  let attachment = await attach();
  onTestFinished(() => attachment.dispose());

  const dial = (place = '127.0.0.1:3128') =>
    connect(inside.get(place), '127.0.0.1').on('error', () => undefined);
  const send = (bytes, place) => {
    const socket = dial(place);
    socket.write(bytes);
    return text(socket);
  };
  const INNER = 'GET /inner HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n';
  return {
    ...seen,
    ...{ sandbox, network, values, inside, dial, send },
    attempts: () => network.attempts.latest.map(({ outcome, target }) => `${outcome} ${target}`),
    get: (url) =>
      send(`GET ${url} HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\nConnection: close\r\n\r\n`),
    tunnel: (authority) => send(`CONNECT ${authority} HTTP/1.1\r\n\r\n${INNER}`),
    /** A connection that CONNECT has opened. */
    async open(authority) {
      const socket = dial();
      socket.write(`CONNECT ${authority} HTTP/1.1\r\n\r\n`);
      const established = 'HTTP/1.1 200 Connection established\r\n\r\n';
      await once(socket, 'readable');
      const reply = String(socket.read(established.length));
      if (reply !== established) throw new Error(reply);
      return socket;
    },
    query: (bytes) => answerName(bytes),
    async lookUp(name, type = 'A') {
      const { rcode, answers } = decode(await answerName(encode({ id: 7, questions: [{ name, type }] })));
      return answers[0]?.data ?? rcode;
    },
    /** Returns its placeholder. */
    async addSecret(name, hosts, value) {
      await secrets.add(checkSecret({ name, hosts, value }));
      await network.enforce();
      return secrets.all.at(-1).placeholder;
    },
    /** As for a checkpoint. */
    async reconnect() {
      attachment.dispose();
      attachment = await attach();
    },
  };
}
