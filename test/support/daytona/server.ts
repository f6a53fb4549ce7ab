// A stand-in for Daytona on loopback, which the unmodified SDK talks to. One port plays both the API and the
// proxy in front of each sandbox's toolbox.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocketServer } from 'ws';
import { ControlPlane } from './control-plane';
import { EXIT_CONTROL } from './pty';
import { Refusal, respond } from './wire';

const usualConditions = () => ({
  /** How long each of the two steps of a change of state takes. */
  changeMs: 20,
  /** How long a create or a start waits for its outcome. Daytona's is 30 seconds, which a slow start outlasts too. */
  startWaitMs: 10,
  /** How long after a terminal's last output the daemon can still write to its sockets. */
  writeWaitMs: 10_000,
  pageSize: 100,
  maxSandboxes: 10,
  diskBytes: 2 ** 32,
  snapshots: ['daytona-small'],
  snapshotEnvironment: {} as Record<string, string>,
  /** Daytona prefers zsh, where a snapshot has it. */
  shell: '/bin/bash',
  /** The organization's maximum, if it has one. */
  lifespanMinutes: 0,
  /** Newer than the published daemon: it tells an exit in a message. */
  exitControl: false,
  /** Why sandboxes end up in the error state when they start. */
  startError: '',
});

export type Conditions = ReturnType<typeof usualConditions>;

interface Trouble {
  status: number;
  message?: string;
  times?: number;
  /** The request is carried out all the same. */
  arrives?: boolean;
}

export async function startDaytonaServer(given: Partial<Conditions> = {}) {
  const server = createServer({ maxHeaderSize: 8192, keepAliveTimeout: 600_000 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const key = `dtn_${randomBytes(32).toString('hex')}`;
  const conditions = { ...usualConditions(), ...given };
  const plane = new ControlPlane(conditions, `${origin}/toolbox`);
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: 64 * 1024,
    handleProtocols: (offered) =>
      conditions.exitControl && offered.has(EXIT_CONTROL)
        ? EXIT_CONTROL
        : ([...offered].find((name) => name.startsWith('X-Daytona-SDK-Version~')) ?? false),
  });
  const requests: string[] = [];
  const keysSeen = new Set<unknown>();
  const sdkVersions = new Set<unknown>();
  const troubles = new Map<RegExp, Required<Trouble>>();

  function admit({ method, url, headers }: IncomingMessage) {
    requests.push(`${method} ${url}`);
    if (headers.authorization) keysSeen.add(headers.authorization.replace('Bearer ', ''));
    sdkVersions.add(headers['x-daytona-sdk-version']);
    const { pathname, searchParams: query } = new URL(url!, origin);
    const [, id, path] = /^\/(?:api|toolbox\/([^/]+))(\/.*)$/.exec(pathname) ?? [];
    const isOurKey = headers.authorization === `Bearer ${key}`;
    // It repeats what it was sent, as a careless gateway might.
    if (!id && !isOurKey) throw new Refusal(401, `Invalid ${headers.authorization}`);
    if (!path) throw new Refusal(404, `Cannot ${method} ${pathname}`);
    if (!id) return { path, query };
    const machine = plane.machines.find((machine) => machine.id === id);
    // The proxy asks only whether the key may enter, so a deleted sandbox looks like a wrong key.
    if (!machine || !isOurKey)
      throw new Refusal(401, 'unauthorized: authentication failed: Bearer token is invalid');
    if (machine.state !== 'started') throw new Refusal(400, 'no IP address found. Is the Sandbox started?');
    return { path, query, toolbox: machine.toolbox };
  }

  /** For the latest request. */
  function takeTrouble() {
    const [, trouble] =
      [...troubles].find(([pattern, { times }]) => times > 0 && pattern.test(requests.at(-1)!)) ?? [];
    if (trouble) trouble.times--;
    return trouble;
  }

  async function serve(request: IncomingMessage) {
    const { path, query, toolbox } = admit(request);
    const route = `${request.method} ${path}`;
    const carryOut = () => (toolbox ? toolbox.serve(route, request) : plane.serve(route, query, request));
    const trouble = takeTrouble();
    if (!trouble) return carryOut();
    if (trouble.arrives) await carryOut();
    throw new Refusal(trouble.status, trouble.message || `Trouble with ${request.headers.authorization}`);
  }

  server.on('request', (request, response) =>
    serve(request).then(
      (body) => respond(response, 200, body),
      (error) => {
        request.resume();
        const refusal = error instanceof Refusal ? error : new Refusal(502, error.message);
        respond(response, refusal.statusCode, refusal);
      },
    ),
  );
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => {});
    try {
      const { path, toolbox } = admit(request);
      const trouble = takeTrouble();
      if (trouble) throw new Refusal(trouble.status, trouble.message);
      const attach = toolbox!.upgrade(path);
      sockets.handleUpgrade(request, socket, head, (client) => attach(client.on('error', () => {})));
    } catch (error) {
      socket.end(`HTTP/1.1 ${error.statusCode ?? 404} Refused\r\n\r\n${JSON.stringify(error)}`);
    }
  });

  return {
    key,
    /** What points Sandpiper at this server. */
    environment: { DAYTONA_API_KEY: key, DAYTONA_API_URL: `${origin}/api` },
    conditions,
    /** "METHOD /path?query" of every request so far. */
    requests,
    keysSeen,
    sdkVersions,
    plane,
    /** Makes the requests that match fail. */
    trouble: (pattern: RegExp, trouble: Trouble) =>
      void troubles.set(pattern, { times: Infinity, arrives: false, message: '', ...trouble }),
    recover: () => troubles.clear(),
    async close() {
      for (const client of sockets.clients) client.terminate();
      server.close().closeAllConnections();
      await plane.close();
    },
  };
}
