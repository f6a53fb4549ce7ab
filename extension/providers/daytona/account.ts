// Daytona's control plane. A change of state may be answered before it is carried out, so each is awaited.
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import type { Client } from './client';
import { deleted, hasStatus, outOfReach, Refusal } from './failures';
import { type DaytonaOptions, isSafeAddress } from './options';
import type * as Sdk from './sdk';

export const IDENTITY_LABEL = 'sandpiper-identity';
export const NAME_LABEL = 'sandpiper-name';

/** Pulling a snapshot, or restoring an archived sandbox, can take minutes. */
const PATIENCE_MINUTES = 10;
const POLL_MS = [50, 1000] as const;
const SECOND_LOOK_MS = 500;
const FAILED = ['error', 'build_failed'];
const AT_REST = ['started', 'stopped', 'paused', 'archived'];

const Details = z.object({
  id: z.string().min(1),
  name: z.string(),
  labels: z.record(z.string(), z.string()).nullish(),
  state: z.string().default('unknown'),
  desiredState: z.string().nullish(),
  errorReason: z.string().nullish(),
  autoDeleteInterval: z.number().nullish(),
  autoDestroyAt: z.string().nullish(),
  toolboxProxyUrl: z.string().nullish(),
});
const Page = z.object({ items: z.array(Details), nextCursor: z.string().nullish() });

export type Details = z.infer<typeof Details>;

/** Names are unique at Daytona. So a second create is refused, and the first is found without the list, which lags. */
export function nameFor(identity: string): string {
  return `sandpiper-${identity}`;
}

function checked<T>(schema: z.ZodType<T>, answer: { data: unknown }): T {
  const { data } = schema.safeParse(answer.data);
  if (data) return data;
  throw outOfReach("an answer that is not Daytona's");
}

function isAtRest({ state, desiredState }: Details): boolean {
  if (FAILED.includes(state)) return desiredState !== 'destroyed';
  // Archiving takes long, and gives way to a start or a delete.
  if (desiredState === 'archived' && ['stopped', 'archiving'].includes(state)) return true;
  return AT_REST.includes(state) && (desiredState ?? state) === state;
}

export class Account {
  private readonly api: Sdk.SandboxApi;

  constructor(
    readonly client: Client,
    private readonly options: DaytonaOptions,
    private readonly signal?: AbortSignal,
  ) {
    this.api = new client.sdk.SandboxApi(...client.apiArguments(options.apiUrl));
  }

  /** Not cancelled halfway: the sandbox might come into being after the caller has looked for what is left. */
  async create(identity: string, name: string): Promise<string> {
    const { snapshot, target, internet, autoStopMinutes } = this.options;
    const request = {
      name: nameFor(identity),
      labels: { [IDENTITY_LABEL]: identity, [NAME_LABEL]: name },
      snapshot: snapshot || undefined,
      target: target || undefined,
      public: false,
      networkBlockAll: internet ? undefined : true,
      autoStopInterval: autoStopMinutes,
      autoDeleteInterval: -1,
    };
    this.signal?.throwIfAborted();
    try {
      return checked(
        Details,
        await this.client.send(() => this.api.createSandbox(request), { repeatable: true }),
      ).id;
    } catch (error) {
      // It may exist and have failed to start. Or our own first try has taken its name, or the last of the quota.
      const made = hasStatus(error, 400, 409) && (await this.details(request.name));
      if (!made) throw error;
      return made.id;
    }
  }

  /** Daytona also answers 404 when a query of its database fails, so one such answer is not believed. */
  async details(idOrName: string): Promise<Details | undefined> {
    const details = await this.lookUp(idOrName);
    return details ?? delay(SECOND_LOOK_MS).then(() => this.lookUp(idOrName));
  }

  /** Every page, or an error. It may lag behind the truth. */
  async list(labels?: Record<string, string>): Promise<Details[]> {
    const filter = labels && JSON.stringify(labels);
    const found = new Map<string, Details>();
    const cursors = new Set<string | undefined>([undefined]);
    for (const cursor of cursors) {
      const answer = await this.ask(() =>
        this.api.listSandboxes(undefined, cursor, undefined, undefined, undefined, filter),
      ).catch((error: unknown) => {
        throw hasStatus(error, 404) ? outOfReach(error.detail) : error;
      });
      const { items, nextCursor } = checked(Page, answer);
      for (const details of items) found.set(details.id, details);
      if (nextCursor && cursors.has(nextCursor)) throw outOfReach('a list without an end');
      if (nextCursor) cursors.add(nextCursor);
    }
    return [...found.values()].filter(({ state }) => state !== 'destroyed');
  }

  async start(id: string, progress: (message: string) => void): Promise<void> {
    let details = await this.atRest(id, progress);
    if (details && details.state !== 'started' && !FAILED.includes(details.state)) {
      await this.change((signal) => this.api.startSandbox(id, undefined, { signal }));
      details = await this.atRest(id, progress);
    }
    if (!details) throw deleted();
    if (details.state !== 'started') throw this.failure('start', details);
  }

  async stop(id: string): Promise<void> {
    const before = await this.atRest(id);
    if (!before) throw deleted();
    if (before.state !== 'started') return;
    if ((before.autoDeleteInterval ?? -1) >= 0) {
      throw new SandpiperError(
        'refused',
        "Daytona would delete this sandbox after it stops. To pause it, turn its auto-delete off in Daytona's dashboard.",
      );
    }
    await this.change((signal) => this.api.stopSandbox(id, undefined, undefined, { signal }));
    const after = await this.atRest(id);
    if (!after) throw deleted();
    if (after.state !== 'stopped') throw this.failure('stop', after);
  }

  async delete(id: string): Promise<void> {
    if (!(await this.atRest(id))) return;
    await this.change((signal) => this.api.deleteSandbox(id, undefined, { signal }));
    const remaining = await this.atRest(id);
    if (remaining) throw this.failure('delete', remaining);
  }

  /** Starts the count towards its auto-stop again. */
  async keepAwake(id: string): Promise<void> {
    await this.api.updateLastActivity(id).catch(() => undefined);
  }

  async toolboxAddress({ id, toolboxProxyUrl }: Details): Promise<string> {
    const proxy = toolboxProxyUrl || (await this.ask(() => this.api.getToolboxProxyUrl(id))).data.url;
    if (!isSafeAddress(proxy)) throw outOfReach("it names a sandbox's address that is not https");
    return `${proxy.replace(/\/+$/, '')}/${encodeURIComponent(id)}`;
  }

  private async lookUp(idOrName: string): Promise<Details | undefined> {
    try {
      const answer = await this.ask((signal) =>
        this.api.getSandbox(idOrName, undefined, undefined, { signal }),
      );
      const details = checked(Details, answer);
      return details.state === 'destroyed' ? undefined : details;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  private ask<T>(request: (signal?: AbortSignal) => Promise<T>): Promise<T> {
    return this.client.send(request, { signal: this.signal, repeatable: true });
  }

  /** A conflict may be with our own first try. What came of it shows in the state. */
  private async change(request: (signal?: AbortSignal) => Promise<unknown>): Promise<void> {
    await this.ask(request).catch((error: unknown) => {
      const begun = error instanceof Refusal && /in progress|failed to start/i.test(error.detail);
      if (!begun && !hasStatus(error, 404, 409)) throw error;
    });
  }

  /** Undefined once it is gone. */
  private async atRest(id: string, progress?: (message: string) => void): Promise<Details | undefined> {
    const deadline = Date.now() + PATIENCE_MINUTES * 60_000;
    for (let pauseMs: number = POLL_MS[0]; ; pauseMs = Math.min(2 * pauseMs, POLL_MS[1])) {
      const details = await this.details(id);
      if (!details || isAtRest(details)) return details;
      const state = this.client.quote(details.state.replaceAll('_', ' '));
      if (Date.now() > deadline) {
        throw new SandpiperError(
          'unavailable',
          `After ${PATIENCE_MINUTES} minutes, the sandbox's state is still "${state}". Look at it in Daytona's dashboard.`,
        );
      }
      progress?.(`Waiting for Daytona: ${state}`);
      await delay(pauseMs, undefined, { signal: this.signal }).catch(() => undefined);
    }
  }

  private failure(verb: string, { state, errorReason }: Details): SandpiperError {
    const reason = this.client.quote(errorReason ?? `its state is ${state}`);
    return new SandpiperError(
      'failed',
      `Daytona could not ${verb} the sandbox (${reason}). Try again, or look at it in Daytona's dashboard.`,
    );
  }
}
