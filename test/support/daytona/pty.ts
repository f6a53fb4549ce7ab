// A PTY session of the toolbox. It always runs a login shell, never slows a program down, keeps no output for a
// later client, and cuts off one that is slow.
import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { Namespace } from '../namespace/namespace';
import { Refusal } from './wire';

const MAX_QUEUED_BYTES = 256 * 4096;

export function checkedSize(cols: unknown, rows: unknown) {
  const size = { columns: Number(cols), rows: Number(rows) };
  if (Object.values(size).every((cells) => cells >= 1 && cells <= 1000)) return size;
  throw new Refusal(400, 'cols and rows must be less than 1000');
}

export class PtySession {
  readonly clients = new Set<WebSocket>();
  readonly finished: Promise<void>;
  active = true;
  private onStart: (pid: number) => void;
  private readonly pid = new Promise<number>((resolve) => (this.onStart = resolve));
  private writing: Promise<unknown> = Promise.resolve();
  private chunks = 0;

  constructor(
    private readonly namespace: Namespace,
    env: Record<string, string>,
    size: object,
  ) {
    this.finished = this.run({ op: 'spawn', argv: ['/bin/bash', '-i', '-l'], cwd: '/', env, size })
      .catch(() => this.clients.forEach((client) => client.terminate()))
      .finally(() => (this.active = false));
    this.noticeExit().catch(() => {});
  }

  attach(client: WebSocket) {
    this.clients.add(client);
    client.on('close', () => this.clients.delete(client));
    client.on('message', (bytes: Buffer) => {
      const write = () => this.tell({ op: 'write', data: bytes.toString('base64') });
      this.writing = this.writing.then(write).catch(() => {});
    });
    client.send(JSON.stringify({ type: 'control', status: 'connected' }));
  }

  async tell(request: object) {
    await this.namespace.tell({ ...request, pid: await this.pid });
  }

  private async run(request: object) {
    for await (const { pid, data, code = -1 } of this.namespace.ask(request)) {
      if (pid) this.onStart(pid);
      else if (data) this.broadcast(Buffer.from(data, 'base64'));
      else return this.end(code);
    }
    throw new Error('The sandbox is gone.');
  }

  private broadcast(bytes: Buffer) {
    this.chunks++;
    for (const client of this.clients) {
      if (client.bufferedAmount > MAX_QUEUED_BYTES) client.close(1008, 'slow consumer');
      else client.send(bytes);
    }
  }

  private end(exitCode: number) {
    this.active = false;
    for (const client of this.clients) {
      client.send(JSON.stringify({ type: 'control', status: 'exited', exitCode }));
      client.close(exitCode === 0 ? 1000 : 1011, JSON.stringify({ exitCode }));
    }
  }

  /** The session ends with its process. The namespace would wait for all who hold the terminal. */
  private async noticeExit() {
    const path = `/proc/${await this.pid}/stat`;
    for (let before, quiet = 0; this.active && quiet < 3; before = this.chunks, await delay(300)) {
      let stat = '';
      for await (const { data = '' } of this.namespace.ask({ op: 'download', path })) stat += atob(data);
      quiet = stat.includes(') Z ') && before === this.chunks ? quiet + 1 : 0;
    }
    if (this.active) await this.tell({ op: 'kill', name: 'SIGKILL' });
  }
}
