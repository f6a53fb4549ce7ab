// The connection to one sandbox's toolbox, the daemon that Daytona runs inside it.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { MAX_EXCHANGE_MS } from '../../files/shell/base64-carrier';
import { quote } from '../../files/shell/syntax';
import { SandpiperError } from '../../sandbox/errors';
import type { SignalName } from '../../sandbox/process';
import type { Client } from './client';
import { hasStatus, notRunning, Refusal } from './failures';
import { PtySocket } from './pty-socket';
import type * as Sdk from './sdk';

/** Linux allows 128 KiB for one argument. */
const MAX_COMMAND_BYTES = 120_000;
const SLOW_REQUEST_SECONDS = MAX_EXCHANGE_MS / 1000;

export function commandLine(argv: readonly string[]): string {
  return argv.map(quote).join(' ');
}

export function exportLines(variables: Readonly<Record<string, string>>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quote(value)}\n`)
    .join('');
}

interface ScriptOptions {
  args?: readonly string[];
  env?: Record<string, string>;
  repeatable?: boolean;
}

export class DaytonaSession {
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  readonly processApi: Sdk.ProcessApi;
  private readonly fileApi: Sdk.FileSystemApi;

  constructor(
    private readonly client: Client,
    private readonly address: string,
    /** A folder in the sandbox for what commands and uploads need meanwhile. */
    readonly scratch: string,
  ) {
    const { FileSystemApi, ProcessApi } = client.sdk;
    const apiArguments = client.apiArguments(address);
    this.processApi = new ProcessApi(...apiArguments);
    this.fileApi = new FileSystemApi(...apiArguments);
    setMaxListeners(0, this.closed);
  }

  close(reason: SandpiperError): void {
    this.closing.abort(reason);
  }

  /** An outage that lasts closes the link. */
  async call<T>(request: (signal?: AbortSignal) => Promise<T>, { repeatable = false } = {}): Promise<T> {
    try {
      return await this.client.send(request, { signal: this.closed, repeatable });
    } catch (error) {
      if (error instanceof Refusal && error.closesLink) this.close(error);
      throw error;
    }
  }

  /** For a request that the toolbox always grants, so that a refusal is the proxy's, and means that it is gone. */
  async callOrClose<T>(
    request: (signal?: AbortSignal) => Promise<T>,
    { repeatable = false } = {},
  ): Promise<T> {
    try {
      return await this.call(request, { repeatable });
    } catch (error) {
      if (hasStatus(error, 400, 404, 409, 410)) this.close(notRunning(error.detail));
      this.closed.throwIfAborted();
      throw error;
    }
  }

  /** A failure leaves the link open, since a network may let through all but WebSockets. */
  openSocket(sessionId: string, onData: (bytes: Buffer) => void): Promise<PtySocket> {
    const url = `${this.address.replace(/^http/, 'ws')}/process/pty/${encodeURIComponent(sessionId)}/connect`;
    return this.client.send(() => PtySocket.open(this.client, url, onData), {
      signal: this.closed,
      repeatable: true,
    });
  }

  /** Gives stdout and stderr together, as text, once nothing holds them open. The shell before ours may add to it. */
  async run(script: string, { args = [], env, repeatable }: ScriptOptions = {}): Promise<string> {
    const whole = await this.shortened(`set -- ${commandLine(args)}\n${script}`);
    const command = `exec /bin/sh -c ${quote(whole)} </dev/null`;
    const request = { command, cwd: '/', envs: env, timeout: SLOW_REQUEST_SECONDS };
    const timeout = (SLOW_REQUEST_SECONDS + 5) * 1000;
    const { data } = await this.callOrClose(
      (signal) => this.processApi.executeCommand(request, { signal, timeout }),
      { repeatable },
    );
    return String(data.result ?? '');
  }

  /** The script itself if it fits in one argument when quoted, or else one that runs an uploaded copy of it. */
  async shortened(script: string): Promise<string> {
    if (Buffer.byteLength(quote(script)) <= MAX_COMMAND_BYTES) return script;
    const path = this.newPath();
    await this.upload(path, Buffer.from(`rm -f ${quote(path)}\n${script}`));
    return `. ${quote(path)}`;
  }

  newPath(): string {
    return `${this.scratch}/${randomUUID()}`;
  }

  /** Daytona makes the folders that are missing. */
  async upload(path: string, bytes: Buffer): Promise<void> {
    const data = new FormData();
    data.append('files[0].path', path);
    data.append('files[0].file', new Blob([bytes]), 'upload');
    const timeout = SLOW_REQUEST_SECONDS * 1000;
    await this.call((signal) => this.fileApi.uploadFiles({ data, signal, timeout }), { repeatable: true });
  }

  async signalGroup(group: number, name: SignalName): Promise<void> {
    await this.run(`kill -${name.slice('SIG'.length)} -${group}`, { repeatable: name !== 'SIGINT' });
  }
}
