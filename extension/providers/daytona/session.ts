// The connection to one sandbox's toolbox, the daemon that Daytona runs inside it.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { quote } from '../../files/shell/syntax';
import { SandpiperError } from '../../sandbox/errors';
import type { SignalName } from '../../sandbox/process';
import type { Client } from './client';
import { hasStatus, notRunning, Refusal } from './failures';
import type * as Sdk from './sdk';

/** Linux allows 128 KiB for one argument. */
const MAX_COMMAND_BYTES = 120_000;
/** As long as the base64 transport waits. Left out, Daytona kills a command after ten seconds. */
const SLOW_REQUEST_SECONDS = 300;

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
  /** The SDK's WebSocket side. */
  readonly terminals: Sdk.Process;
  private readonly fileApi: Sdk.FileSystemApi;

  constructor(
    private readonly client: Client,
    address: string,
    /** A folder in the sandbox for what commands and uploads need meanwhile. */
    readonly scratch: string,
  ) {
    const { FileSystemApi, Process, ProcessApi } = client.sdk;
    const apiArguments = client.apiArguments(address);
    this.processApi = new ProcessApi(...apiArguments);
    this.fileApi = new FileSystemApi(...apiArguments);
    this.terminals = new Process(apiArguments[0], this.processApi, () =>
      Promise.reject(new Error('a preview token is only for browsers')),
    );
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
      if (error instanceof Refusal && (error.isOutage || error.status === 401)) this.close(error);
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

  /** Gives stdout and stderr together, as text, once nothing holds them open. The shell before ours may add to it. */
  async run(script: string, { args = [], env, repeatable }: ScriptOptions = {}): Promise<string> {
    const whole = await this.shortened(`set -- ${commandLine(args)}\n${script}`, MAX_COMMAND_BYTES);
    const command = `exec /bin/sh -c ${quote(whole)} </dev/null`;
    const request = { command, cwd: '/', envs: env, timeout: SLOW_REQUEST_SECONDS };
    const timeout = (SLOW_REQUEST_SECONDS + 5) * 1000;
    const { data } = await this.callOrClose(
      (signal) => this.processApi.executeCommand(request, { signal, timeout }),
      { repeatable },
    );
    return String(data.result ?? '');
  }

  /** The script itself if it fits in so many bytes when quoted, or else one that runs an uploaded copy of it. */
  async shortened(script: string, maxBytes: number): Promise<string> {
    if (Buffer.byteLength(quote(script)) <= maxBytes) return script;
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
