// E2B's control plane. It uses the SDK's typed client, because `Sandbox.connect` wakes a paused sandbox and
// `Sandbox.getInfo` leaves out the token with which to reach one without that.
import { randomUUID } from 'node:crypto';
import type * as Sdk from 'e2b';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import type { ProviderContext, ProviderOptions, SandboxRef } from '../../sandbox/provider';
import { detailOf, expired, idOf, KEY_VARIABLE, missingKey, outOfReach, refusal, wrongKey } from './failures';
import { DEFAULT_DOMAIN, e2bOptions, type E2bOptions } from './options';

export const IDENTITY_FIELD = 'sandpiperIdentity';
export const NAME_FIELD = 'sandpiperName';

export type Details = Sdk.components['schemas']['SandboxDetail'] & {
  /** Both by E2B's clock, which ours may differ from. */
  seenAt: number;
  remainingMs: number;
};

interface Answer<T> {
  data?: T;
  error?: { code?: number; message?: string };
  response: Response;
}

/** The published server, which people host themselves, has only the first versions of create and connect. */
function isUnknownRoute({ error }: Answer<unknown>): boolean {
  return /no matching operation|method not allowed/i.test(error?.message ?? '');
}

export function isAdopted({ identity }: SandboxRef, { metadata }: Details): boolean {
  return metadata?.[IDENTITY_FIELD] !== identity;
}

/** Made for one operation, so that it uses the key and the addresses of that moment. */
export class Account {
  private readonly api: Sdk.ApiClient['api'];

  private constructor(
    private readonly sdk: typeof Sdk,
    private readonly connection: Sdk.ConnectionOpts,
    readonly options: E2bOptions,
  ) {
    this.api = new sdk.ApiClient(new sdk.ConnectionConfig(connection)).api;
  }

  static async open(
    context: ProviderContext,
    given: ProviderOptions,
    signal?: AbortSignal,
  ): Promise<Account> {
    const options = e2bOptions(given);
    const environment = context.environment();
    const apiKey = environment[KEY_VARIABLE]?.trim();
    if (!apiKey) throw missingKey();
    if (!/^[!-~]+$/.test(apiKey)) throw wrongKey();
    const domain = options.domain || DEFAULT_DOMAIN;
    // Whatever is left out here, the SDK takes from the environment that the service was started with.
    const connection: Sdk.ConnectionOpts = {
      apiKey,
      domain,
      apiUrl: environment.E2B_API_URL || `https://api.${domain}`,
      sandboxUrl: environment.E2B_SANDBOX_URL,
      debug: false,
      // A connection for each stream, so that one that is not read holds up no other.
      httpVersion: '1.1',
      signal,
    };
    return new Account(await import('e2b'), connection, options);
  }

  /** From the template, or from a snapshot. */
  async create({ identity, name }: SandboxRef, snapshot?: string): Promise<string> {
    const { template, internet, publicPorts } = this.options;
    const body = {
      templateID: snapshot ?? template,
      timeout: this.lifetimeSeconds,
      metadata: { [IDENTITY_FIELD]: identity, [NAME_FIELD]: name },
      autoPause: true,
      autoResume: { enabled: false },
      allow_internet_access: internet,
      network: { allowPublicTraffic: publicPorts },
    };
    // The SDK repeats a request whose answer was lost.
    const params = { header: { 'Idempotency-Key': randomUUID() } };
    const send = async (signal?: AbortSignal) => {
      const answer = await this.api.POST('/v2/sandboxes', { body, params, signal });
      if (!isUnknownRoute(answer)) return answer;
      // Such a server ignores the header, so a second try could make a second sandbox.
      const { api } = new this.sdk.ApiClient(
        new this.sdk.ConnectionConfig({ ...this.connection, retries: 0 }),
      );
      return api.POST('/sandboxes', { body: { ...body, secure: true }, signal });
    };
    const answer = await this.ask(send, snapshot ? [404] : []);
    if (!answer.error) return this.content(answer).sandboxID;
    throw new SandpiperError('not-found', "The checkpoint's snapshot was deleted at E2B. Choose another.");
  }

  /** Undefined only if E2B itself says that there is no such sandbox. */
  async details(sandboxID: string): Promise<Details | undefined> {
    const params = { path: { sandboxID } };
    const answer = await this.ask(
      (signal) => this.api.GET('/sandboxes/{sandboxID}', { params, signal }),
      [404],
    );
    if (answer.error) return undefined;
    const details = this.content(answer);
    const seenAt = Date.parse(answer.response.headers.get('date') ?? '') || Date.now();
    return { ...details, seenAt, remainingMs: Date.parse(details.endAt) - seenAt };
  }

  /** As `details`, for a sandbox that must exist. */
  async existing(ref: SandboxRef): Promise<Details> {
    const details = await this.details(idOf(ref));
    if (details) return details;
    throw expired('not-found');
  }

  /** Every page, or an error. */
  async list(metadata?: Record<string, string>): Promise<Sdk.SandboxInfo[]> {
    const pages = this.sdk.Sandbox.list({
      ...this.connection,
      query: { metadata, state: ['running', 'paused'] },
    });
    const found = new Map<string, Sdk.SandboxInfo>();
    try {
      while (pages.hasNext) for (const info of await pages.nextItems()) found.set(info.sandboxId, info);
    } catch (error) {
      throw this.explain(error);
    }
    return [...found.values()];
  }

  /** Also makes a running sandbox last at least that long. */
  async resume(
    sandboxID: string,
    timeout = this.lifetimeSeconds,
  ): Promise<Sdk.components['schemas']['Sandbox']> {
    const request = { params: { path: { sandboxID } }, body: { timeout } };
    const send = async (signal?: AbortSignal) => {
      const answer = await this.api.POST('/v2/sandboxes/{sandboxID}/connect', { ...request, signal });
      if (!isUnknownRoute(answer)) return answer;
      return this.api.POST('/sandboxes/{sandboxID}/connect', { ...request, signal });
    };
    const answer = await this.ask(send, [404]);
    if (answer.error) throw expired('not-found');
    return this.content(answer);
  }

  /** Never given up on from here, since E2B drops a sandbox whose pause was cut short. */
  async requestPause(sandboxID: string): Promise<void> {
    await this.sdk.Sandbox.pause(sandboxID, {
      ...this.connection,
      signal: undefined,
      requestTimeoutMs: 0,
    }).catch((error) => {
      throw this.explain(error);
    });
  }

  async delete(sandboxID: string): Promise<void> {
    await this.sdk.Sandbox.kill(sandboxID, this.connection).catch((error) => {
      throw this.explain(error);
    });
  }

  /**
   * Lets it run so long from now, even if that is less than it had. The answer is the only way to tell a sandbox
   * that is still being saved from one that is paused: the details call both paused.
   */
  async setLifetime(
    sandboxID: string,
    timeout = this.lifetimeSeconds,
  ): Promise<'running' | 'saving' | 'not-running'> {
    const request = { params: { path: { sandboxID } }, body: { timeout } };
    // 400 is for one that has just passed the plan's cap.
    const { response } = await this.ask(
      (signal) => this.api.POST('/sandboxes/{sandboxID}/timeout', { ...request, signal }),
      [400, 404, 409],
    );
    if (response.status === 404) return 'not-running';
    return response.status === 409 ? 'saving' : 'running';
  }

  /** Replaces all of its rules. Does nothing to one that is paused. */
  async allowOnly(sandboxID: string, hosts: readonly string[]): Promise<void> {
    const body = { allow_internet_access: false, denyOut: [this.sdk.ALL_TRAFFIC], allowOut: [...hosts] };
    const request = { params: { path: { sandboxID } }, body };
    await this.ask((signal) => this.api.PUT('/sandboxes/{sandboxID}/network', { ...request, signal }), [404]);
  }

  /**
   * Never given up on from here, since that can kill the machine. With a name, a repeated request makes no second
   * snapshot.
   */
  async saveSnapshot(sandboxID: string, name: string): Promise<string> {
    const request = { params: { path: { sandboxID } }, body: { name } };
    const answer = await this.ask(() => this.api.POST('/sandboxes/{sandboxID}/snapshots', request));
    return this.content(answer).snapshotID;
  }

  /** False while a sandbox that was made from it exists. */
  async deleteSnapshot(templateID: string): Promise<boolean> {
    const params = { path: { templateID } };
    const { error } = await this.ask(
      (signal) => this.api.DELETE('/templates/{templateID}', { params, signal }),
      [400, 404],
    );
    return error?.code !== 400;
  }

  /** The SDK's client for the envd of a running sandbox. */
  async envd(details: Details): Promise<Sdk.Sandbox> {
    const access = details.envdAccessToken ? details : await this.resume(details.sandboxID, 1);
    const { domain = DEFAULT_DOMAIN, sandboxUrl, httpVersion } = this.connection;
    const sandboxDomain = access.domain || domain;
    const addresses = Object.assign(new this.sdk.ConnectionConfig(this.connection), { sandboxUrl });
    const { envdPort } = this.sdk.ConnectionConfig;
    return new this.sdk.Sandbox({
      sandboxId: access.sandboxID,
      sandboxDomain,
      sandboxUrl: addresses.getSandboxUrl(access.sandboxID, { sandboxDomain, envdPort }),
      envdVersion: access.envdVersion,
      envdAccessToken: access.envdAccessToken,
      debug: false,
      httpVersion,
    });
  }

  get lifetimeSeconds(): number {
    return this.options.lifetimeMinutes * 60;
  }

  /** A refusal is `allowed` by the code in its body, which a stray web server's 404 does not have. */
  private async ask<T>(
    send: (signal?: AbortSignal) => Promise<Answer<T>>,
    allowed: number[] = [],
  ): Promise<Answer<T>> {
    const signal = new this.sdk.ConnectionConfig(this.connection).getSignal(
      undefined,
      this.connection.signal,
    );
    const answer = await send(signal).catch((error) => {
      throw this.explain(error);
    });
    const { response, error } = answer;
    if (response.ok || allowed.includes(error?.code ?? 0)) return answer;
    throw refusal(
      response.status,
      detailOf(error?.message ?? `HTTP ${response.status}`, this.connection.apiKey),
    );
  }

  private content<T>({ data }: Answer<T>): T {
    if (data) return data;
    throw outOfReach('an empty answer');
  }

  private explain(error: unknown): SandpiperError {
    if (this.connection.signal?.aborted) return cancelled();
    if (error instanceof this.sdk.AuthenticationError) return wrongKey();
    if (error instanceof this.sdk.SandboxNotFoundError) return expired('not-found');
    const detail = detailOf(error, this.connection.apiKey);
    const status = error instanceof this.sdk.SandboxError && error.statusCode;
    return status ? refusal(status, detail) : outOfReach(detail);
  }
}
