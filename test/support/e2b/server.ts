// A stand-in for E2B on loopback, which the unmodified SDK talks to. One port plays both the control plane
// and the proxy in front of each sandbox's envd.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { ControlPlane } from './control-plane';
import { Refusal, sendJson } from './wire';

const defaultConditions = () => ({
  /** Shrinks the default lifetime, the time-outs of calls, the keepalive, saves, and how long an exit is kept. */
  timeScale: 1,
  /** Each request waits this long, and up to `jitterMs` more, so that concurrent ones overtake each other. */
  latencyMs: 0,
  jitterMs: 0,
  capHours: 1,
  maxRunning: 20,
  pageSize: 100,
  diskBytes: 2 ** 32,
  envdVersion: '0.6.13',
  templates: ['base'],
  templateEnvironment: {} as Record<string, string>,
  /** envd's routes that answer 404. */
  missing: [] as string[],
  /** The API's specification makes the access token optional in a sandbox's details. */
  tokenInDetails: true,
  /** The published server has only the first versions of create and connect. */
  v2: true,
});

export type Conditions = ReturnType<typeof defaultConditions>;

interface Fault {
  /** Matched against "METHOD /path". */
  route: RegExp;
  status: keyof typeof FAULT_MESSAGES;
  times: number;
  /** The request takes effect, and only its answer is lost. */
  served?: boolean;
}

const FAULT_MESSAGES = {
  429: 'Rate limit exceeded',
  500: 'Internal error',
  502: 'Bad gateway',
  503: 'Service unavailable',
};

export async function startE2bServer(given: Partial<Conditions> = {}) {
  const conditions = { ...defaultConditions(), ...given };
  const key = `e2b_${randomBytes(20).toString('hex')}`;
  const plane = new ControlPlane(conditions);
  const requests: string[] = [];
  const keysSeen = new Set<unknown>();
  const faults: Fault[] = [];
  let seed = 1;

  async function route(url: URL, response: ServerResponse) {
    const { headers } = response.req;
    if (!headers['e2b-sandbox-id']) {
      // It repeats what it was sent, as a careless gateway might.
      if (headers['x-api-key'] !== key) throw new Refusal(401, `Invalid API key ${headers['x-api-key']}`);
      return plane.serve(url, response);
    }
    const machine = plane.machines.find(({ id }) => id === headers['e2b-sandbox-id']);
    if (machine?.state === 'paused' && machine.creation.autoResume?.enabled) await machine.resume(300_000);
    if (machine?.state !== 'running') throw new Refusal(502, 'The sandbox was not found');
    return machine.serve(url, response);
  }

  async function serve(response: ServerResponse) {
    const url = new URL(response.req.url!, 'http://127.0.0.1');
    const name = `${response.req.method} ${url.pathname}`;
    requests.push(name);
    if (response.req.headers['x-api-key']) keysSeen.add(response.req.headers['x-api-key']);
    seed = (seed * 48271) % 0x7fffffff;
    const wait = conditions.latencyMs + (seed % (conditions.jitterMs + 1));
    if (wait) await delay(wait);
    const fault = faults.find(({ route, times }) => times > 0 && route.test(name));
    if (!fault) return route(url, response);
    fault.times--;
    if (fault.served) await route(url, new ServerResponse(response.req));
    throw new Refusal(fault.status, FAULT_MESSAGES[fault.status]);
  }

  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 600_000 }, (request, response) => {
    serve(response).catch((error) => {
      if (!(error instanceof Refusal) || response.headersSent) return response.destroy();
      // Or the next request on this connection would wait behind its unread body.
      request.unpipe().resume();
      sendJson(response, error.status, { code: error.code, message: error.message });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    key,
    /** What points the SDK, or Sandpiper, at this server. */
    environment: { E2B_API_KEY: key, E2B_API_URL: url, E2B_SANDBOX_URL: url },
    /** May be changed at any time. */
    conditions,
    /** "METHOD /path" of every request so far. */
    requests,
    keysSeen,
    machines: () => plane.machines,
    snapshots: plane.snapshots,
    /** A sandbox that somebody else made. */
    createForeign: (body = {}) => plane.create({ templateID: 'base', timeout: 600, ...body }),
    fail: (fault: Fault) => void faults.push(fault),
    async close() {
      server.close().closeAllConnections();
      await plane.close();
    },
  };
}
