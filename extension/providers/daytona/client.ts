// The SDK's parts, put together without its `Daytona` constructor. That reads the working folder's .env files,
// whatever it is given, and is what opens the socket.io and telemetry connections.
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../sandbox/errors';
import type { ProviderContext } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { KEY_VARIABLE, missingKey, Refusal, wrongKey } from './failures';
import type * as Sdk from './sdk';

const BUNDLE = 'daytona-sdk.js';
const REQUEST_MS = 60_000;
const RETRY_DELAYS_MS = [200, 1000, 3000];
/** Room for the largest answer of the base64 transport, encoded once more. */
const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

/** The SDK and its API classes declare the same axios, one as a module and the others as CommonJS. */
type Axios = ConstructorParameters<typeof Sdk.SandboxApi>[2];

interface Attempts {
  signal?: AbortSignal;
  /** It does no harm to send it again when nobody knows whether it arrived. */
  repeatable?: boolean;
}

/** Made for one operation or one link, so that it uses the key of that moment. */
export class Client {
  readonly sdk: typeof Sdk;
  private readonly key: string;

  constructor(context: ProviderContext) {
    this.key = context.environment()[KEY_VARIABLE]?.trim() ?? '';
    if (this.key === '') throw missingKey();
    if (/[^!-~]/.test(this.key)) throw wrongKey();
    const bundle = path.join(context.bundles, BUNDLE);
    this.sdk = createRequire(bundle)(bundle) as typeof Sdk;
  }

  get headers() {
    return { Authorization: `Bearer ${this.key}`, 'X-Daytona-SDK-Version': this.sdk.version };
  }

  /** What each of the SDK's API classes is constructed from. */
  apiArguments(address: string) {
    const { Configuration, Daytona } = this.sdk;
    const baseOptions = {
      headers: this.headers,
      maxRedirects: 0,
      maxContentLength: MAX_RESPONSE_BYTES,
    };
    const configuration = new Configuration({ basePath: address.replace(/\/+$/, ''), baseOptions });
    const axios = Daytona.createAxiosInstance(REQUEST_MS) as unknown as Axios;
    return [configuration, '', axios] as const;
  }

  /** Throws a `Refusal`, or the signal's reason. */
  async send<T>(request: (signal?: AbortSignal) => Promise<T>, { signal, repeatable }: Attempts): Promise<T> {
    for (const pauseMs of RETRY_DELAYS_MS) {
      try {
        return await this.sendOnce(request, signal);
      } catch (error) {
        if (!(error instanceof Refusal && (error.neverArrived || (repeatable && error.isOutage))))
          throw error;
        await delay(pauseMs, undefined, { signal }).catch(() => undefined);
      }
    }
    return this.sendOnce(request, signal);
  }

  /** Daytona's own words, fit for a message. */
  quote(text: string): string {
    return printable(text.replaceAll(this.key, '…').slice(0, 300));
  }

  private async sendOnce<T>(request: (signal?: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    try {
      return await request(signal);
    } catch (error) {
      signal?.throwIfAborted();
      const status = error instanceof this.sdk.DaytonaError ? error.statusCode : undefined;
      throw new Refusal(status, this.quote(messageOf(error)));
    }
  }
}
