// The account's side of E2B: creating, listing, pausing and deleting sandboxes.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { Namespace } from '../namespace/namespace';
import { Machine } from './machine';
import type { Conditions } from './server';
import { readJson, Refusal, sendJson } from './wire';

const DEFAULT_LIFETIME_MS = 300_000;
/** The server's own limit on every request. */
const REQUEST_MS = 70_000;

const shownState = ({ state }: Machine) => (['pausing', 'paused'].includes(state) ? 'paused' : 'running');

export class ControlPlane {
  /** Archives of files. Unlike E2B's, these snapshots cannot hold running programs. */
  readonly snapshots = new Map<string, string>();
  private readonly creations = new Map<unknown, Promise<Machine>>();
  private readonly created: Machine[] = [];

  constructor(private readonly conditions: Conditions) {}

  get machines() {
    return this.created.filter((machine) => machine.state !== 'gone');
  }

  async serve(url: URL, response: ServerResponse) {
    const { req: request } = response;
    const body = await readJson(request);
    const id = /\/sandboxes\/([^/]+)/.exec(url.pathname)?.[1];
    const route = `${request.method} ${id ? url.pathname.replace(id, 'ID') : url.pathname}`;
    if (route.startsWith('DELETE /templates/')) {
      this.deleteSnapshot(decodeURIComponent(url.pathname.slice('/templates/'.length)));
      return sendJson(response, 204);
    }
    if (route === 'GET /v2/sandboxes') return this.list(url.searchParams, response);
    if (route.startsWith('POST /v2/') && !this.conditions.v2) {
      if (id) throw new Refusal(404, 'validation error: no matching operation was found');
      throw new Refusal(400, 'validation error: method not allowed');
    }
    if (route === 'POST /v2/sandboxes') {
      const machine = await this.create(body, request.headers['idempotency-key']);
      return sendJson(response, 201, this.access(machine));
    }
    if (route === 'POST /sandboxes') {
      if (body.network?.allowPublicTraffic === false && !body.secure) {
        throw new Refusal(400, 'Private ports need the secure flag');
      }
      return sendJson(response, 201, this.access(await this.create(body)));
    }
    const machine = this.machines.find((machine) => machine.id === id);
    const notFound = new Refusal(404, `Sandbox "${id}" doesn't exist or you don't have access to it`);
    if (!machine) throw notFound;
    const requireRunning = () => {
      if (machine.state === 'paused') throw notFound;
      if (['pausing', 'snapshotting'].includes(machine.state))
        throw new Refusal(409, `Sandbox "${id}" is ${machine.state}`);
    };
    switch (route) {
      case 'GET /sandboxes/ID': {
        const onTimeout = machine.creation.autoPause ? 'pause' : 'kill';
        const lifecycle = { onTimeout, autoResume: Boolean(machine.creation.autoResume?.enabled) };
        const network = { ...machine.creation.network, ...machine.egress };
        const access = this.conditions.tokenInDetails && this.access(machine);
        return sendJson(response, 200, { ...this.summary(machine), ...access, lifecycle, network });
      }
      case 'POST /sandboxes/ID/connect':
      case 'POST /v2/sandboxes/ID/connect': {
        const lifetime = this.lifetime(body);
        await Promise.race([machine.settled, once(this.cancellation(response), 'abort')]);
        if (machine.state === 'gone') throw notFound;
        if (machine.state === 'paused') {
          this.requireRoom();
          await machine.resume(lifetime);
          return sendJson(response, 201, this.access(machine));
        }
        if (machine.state !== 'running') throw new Refusal(500, 'Error waiting for a change of state');
        if (Date.now() + lifetime > machine.endAt) machine.endIn(lifetime);
        return sendJson(response, 200, this.access(machine));
      }
      case 'POST /sandboxes/ID/timeout':
        requireRunning();
        machine.endIn(body.timeout * 1000);
        // The API's own record changes before the machine is asked.
        if (machine.state === 'stale') throw notFound;
        break;
      case 'POST /sandboxes/ID/pause':
        await machine.settled;
        if (machine.state === 'paused') throw new Refusal(409, 'The sandbox is already paused');
        if (!(await machine.pause(this.cancellation(response))))
          throw new Refusal(500, 'Error pausing sandbox');
        break;
      case 'PUT /sandboxes/ID/network':
        requireRunning();
        if (body.allowOut?.some((host) => /[a-z]/i.test(host)) && !body.denyOut?.includes('0.0.0.0/0')) {
          throw new Refusal(400, 'Domains can be allowed only if all other traffic is denied');
        }
        if (body.allowOut?.some((host) => ['0.0.0.0', '::'].includes(host)))
          throw new Refusal(400, 'invalid allowed address');
        machine.egress = body;
        break;
      case 'POST /sandboxes/ID/snapshots': {
        requireRunning();
        const snapshotID = `team/${body.name ?? randomUUID()}:default`;
        // Its template is made first, and stays after a failure.
        this.snapshots.set(snapshotID, '');
        const files = await machine.snapshot(this.cancellation(response));
        if (!files) throw new Refusal(500, 'Error creating snapshot template');
        this.snapshots.set(snapshotID, files);
        return sendJson(response, 201, { snapshotID, names: [] });
      }
      case 'DELETE /sandboxes/ID':
        await machine.settled;
        await machine.destroy();
        break;
      default:
        throw new Refusal(501, `The stand-in has no ${route}`);
    }
    sendJson(response, 204);
  }

  create(body, idempotencyKey?: unknown) {
    const earlier = idempotencyKey && this.creations.get(idempotencyKey);
    if (earlier) return earlier;
    const { templates, diskBytes } = this.conditions;
    const lifetime = this.lifetime(body);
    const snapshot = this.snapshots.get(body.templateID);
    if (!snapshot && !templates.includes(body.templateID))
      throw new Refusal(404, `template '${body.templateID}' not found`);
    this.requireRoom();
    const creation = Namespace.start({ diskBytes }).then(async (namespace) => {
      if (snapshot) {
        await namespace.tell({ op: 'upload', path: '/tmp/snapshot' }, Readable.from(snapshot));
        await namespace.shell('base64 -d /tmp/snapshot | tar -xzpf - -C / && rm /tmp/snapshot');
      }
      const machine = new Machine(namespace, body, this.conditions);
      machine.endIn(lifetime);
      this.created.push(machine);
      return machine;
    });
    this.creations.set(idempotencyKey ?? creation, creation);
    return creation;
  }

  async close() {
    await Promise.allSettled(this.creations.values());
    await Promise.all(this.machines.map((machine) => machine.destroy()));
  }

  private requireRoom() {
    const { maxRunning } = this.conditions;
    if (this.machines.filter(({ state }) => state === 'running').length < maxRunning) return;
    throw new Refusal(429, `you have reached the maximum number of concurrent E2B sandboxes (${maxRunning})`);
  }

  /** A request's work ends when its client goes, and at the server's own limit. */
  private cancellation(response: ServerResponse) {
    const cancel = new AbortController();
    const limit = setTimeout(() => cancel.abort(), REQUEST_MS * this.conditions.timeScale);
    response.once('close', () => [clearTimeout(limit), cancel.abort()]);
    return cancel.signal;
  }

  private deleteSnapshot(name: string) {
    const id = name.includes('/') ? name : `team/${name}:default`;
    if (this.machines.some(({ creation }) => creation.templateID === id)) {
      throw new Refusal(400, `cannot delete template '${id}' because there are sandboxes using it`);
    }
    if (!this.snapshots.delete(id)) throw new Refusal(404, `template '${id}' not found`);
  }

  private lifetime({ timeout }: { timeout?: number }) {
    const { capHours, timeScale } = this.conditions;
    if (timeout === undefined) return DEFAULT_LIFETIME_MS * timeScale;
    if (timeout > capHours * 3600) throw new Refusal(400, `Timeout cannot be greater than ${capHours} hours`);
    return timeout * 1000;
  }

  private list(query: URLSearchParams, response: ServerResponse) {
    const states = query.get('state')?.split(',') ?? ['running', 'paused'];
    const wanted = [...new URLSearchParams(query.get('metadata') ?? '')].map((pair) =>
      pair.map(decodeURIComponent),
    );
    const matches = this.machines.filter(
      (machine) =>
        states.includes(shownState(machine)) &&
        wanted.every(([key, value]) => machine.creation.metadata?.[key] === value),
    );
    const first = Number(query.get('nextToken'));
    const end = first + Math.min(Number(query.get('limit') ?? Infinity), this.conditions.pageSize);
    if (end < matches.length) response.setHeader('x-next-token', end);
    const page = matches.reverse().slice(first, end);
    sendJson(
      response,
      200,
      page.map((machine) => this.summary(machine)),
    );
  }

  private summary(machine: Machine) {
    const { id, creation, state, startedAt, endAt, savedAt } = machine;
    return {
      sandboxID: id,
      templateID: `id-of-${creation.templateID}`,
      alias: creation.templateID,
      metadata: creation.metadata,
      envdVersion: this.conditions.envdVersion,
      state: shownState(machine),
      startedAt: new Date(startedAt),
      endAt: new Date(state === 'paused' ? savedAt! : endAt),
    };
  }

  private access({ id, accessToken }: Machine) {
    const { envdVersion } = this.conditions;
    return { sandboxID: id, envdVersion, envdAccessToken: accessToken, domain: 'e2b.invalid' };
  }
}
