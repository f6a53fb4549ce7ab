// Daytona's API. It carries a change out after it has accepted it, and its list can lag behind.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { Namespace } from '../namespace/namespace';
import type { Conditions } from './server';
import { Toolbox } from './toolbox';
import { Refusal } from './wire';

export class Machine {
  readonly id = randomUUID();
  state = 'creating';
  desiredState = 'started';
  errorReason?: string;
  autoDestroyAt?: Date;
  namespace: Namespace;
  toolbox: Toolbox;
  /** Settles when the change that is under way has been carried out. */
  settled: Promise<void>;

  constructor(
    /** The body of the request that created it. */
    readonly creation,
    private readonly conditions: Conditions,
  ) {
    if (conditions.lifespanMinutes)
      this.autoDestroyAt = new Date(Date.now() + conditions.lifespanMinutes * 60_000);
    this.change('creating', 'started', async () => {
      this.namespace = await Namespace.start({ diskBytes: conditions.diskBytes });
      const environment = { DAYTONA_SANDBOX_ID: this.id, ...conditions.snapshotEnvironment, ...creation.env };
      this.toolbox = new Toolbox(this.namespace, environment, conditions);
      this.comeUp();
    });
  }

  /** A delete frees the name at once. */
  get name() {
    const name = this.creation.name ?? this.id;
    return this.desiredState === 'destroyed' ? `DESTROYED_${name}_${this.id}` : name;
  }

  start() {
    if (!['stopped', 'paused', 'archiving', 'archived'].includes(this.state))
      throw new Refusal(400, 'Sandbox is not in valid state');
    return this.change('starting', 'started', async () => this.comeUp());
  }

  stop() {
    if (this.state !== 'started') throw new Refusal(400, 'Sandbox is not started');
    if (this.creation.autoDeleteInterval === 0) return this.destroy();
    return this.change('stopping', 'stopped', () => this.toolbox.stop());
  }

  /** Here it never finishes. Unlike other changes, it gives way to a start or a delete. */
  beginArchiving() {
    Object.assign(this, { state: 'archiving', desiredState: 'archived' });
  }

  destroy() {
    return this.change('destroying', 'destroyed', () => this.namespace.destroy());
  }

  private comeUp() {
    if (this.conditions.startError) throw new Error(this.conditions.startError);
  }

  /** For a moment, only the desired state tells of it. */
  private change(passing: string, desiredState: string, work: () => Promise<void>) {
    this.desiredState = desiredState;
    return (this.settled = (async () => {
      await delay(this.conditions.changeMs);
      this.state = passing;
      await Promise.all([work(), delay(this.conditions.changeMs)]);
      this.state = desiredState;
    })().catch((error) => void Object.assign(this, { state: 'error', errorReason: error.message })));
  }
}

export class ControlPlane {
  private readonly all: Machine[] = [];
  private staleList?: object[];

  constructor(
    private readonly conditions: Conditions,
    private readonly toolboxProxyUrl: string,
  ) {}

  get machines() {
    return this.all.filter(({ state }) => state !== 'destroyed');
  }

  /** From now on, the list shows things as they are now. */
  freezeList() {
    this.staleList = this.machines.map((machine) => this.describe(machine));
  }

  create(body) {
    const { snapshots, maxSandboxes } = this.conditions;
    if (body.snapshot !== undefined && !snapshots.includes(body.snapshot)) {
      throw new Refusal(
        400,
        `Snapshot ${body.snapshot} not found. Did you add it through the Daytona Dashboard?`,
      );
    }
    if (body.target !== undefined && !['us', 'eu'].includes(body.target))
      throw new Refusal(404, 'Region not found');
    if (this.machines.length >= maxSandboxes)
      throw new Refusal(400, 'Total CPU limit exceeded. Maximum allowed: 10.');
    if (this.machines.some(({ name }) => name === body.name)) {
      throw new Refusal(409, `Sandbox with name ${body.name} already exists`);
    }
    this.all.push(new Machine(body, this.conditions));
    return this.all.at(-1)!;
  }

  async serve(route: string, query: URLSearchParams, request: IncomingMessage) {
    if (route === 'POST /sandbox') return this.onceStarted(this.create(await json(request)));
    if (route === 'GET /sandbox') return this.list(query);
    const [, method, wanted, action = ''] = /^(\w+) \/sandbox\/([^/]+)(\/.*)?$/.exec(route) ?? [];
    const machine = this.machines.find(({ id, name }) => wanted === id || wanted === name);
    if (!machine) throw new Refusal(404, `Sandbox with ID or name ${wanted} not found`);
    if (action === '/last-activity') return undefined;
    if (method === 'GET') return this.describe(machine);
    const givesWay = machine.desiredState === 'archived' && action !== '/stop';
    if (machine.state !== machine.desiredState && machine.state !== 'error' && !givesWay) {
      throw new Refusal(409, 'Sandbox state change in progress');
    }
    const verb = { 'POST/start': 'start', 'POST/stop': 'stop', DELETE: 'destroy' }[method + action];
    if (!verb) throw new Refusal(404, `Cannot ${route}`);
    void machine[verb]();
    return verb === 'start' ? this.onceStarted(machine) : this.describe(machine);
  }

  async close() {
    for (const machine of this.all) {
      await machine.settled;
      await machine.namespace?.destroy();
    }
  }

  /** A create or a start is answered when it is over, unless that takes long. */
  private async onceStarted(machine: Machine) {
    await Promise.race([machine.settled, delay(this.conditions.startWaitMs, undefined, { ref: false })]);
    if (machine.state === 'error') throw new Refusal(400, `Sandbox failed to start: ${machine.errorReason}`);
    return this.describe(machine);
  }

  private list(query: URLSearchParams) {
    const labels = Object.entries(JSON.parse(query.get('labels') ?? '{}'));
    const all = (this.staleList ?? this.machines.map((machine) => this.describe(machine))).filter((item) =>
      labels.every(([name, value]) => item.labels[name] === value),
    );
    const start = Number(atob(query.get('cursor') ?? ''));
    const end = start + this.conditions.pageSize;
    return { items: all.slice(start, end), nextCursor: end < all.length ? btoa(String(end)) : null };
  }

  private describe({ id, name, state, desiredState, errorReason, autoDestroyAt, creation }: Machine) {
    const { labels = {}, autoDeleteInterval = -1 } = creation;
    const { toolboxProxyUrl } = this;
    return {
      id,
      name,
      state,
      desiredState,
      errorReason,
      labels,
      autoDeleteInterval,
      autoDestroyAt,
      toolboxProxyUrl,
    };
  }
}
