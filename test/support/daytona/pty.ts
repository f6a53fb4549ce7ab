// A PTY session of the toolbox. It always runs a login shell, never slows a program down, keeps no output for a
// later client, cuts off one that is slow, and at the exit drops the output that it has not yet sent.
import { setTimeout as delay } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { Namespace } from '../namespace/namespace';
import type { Conditions } from './server';
import { Refusal } from './wire';

export const EXIT_CONTROL = 'X-Daytona-Pty-Exit-Control';
const MAX_QUEUED_BYTES = 256 * 4096;
/** Output is sent this late, so that it always loses its race with the exit. */
const OUTPUT_LAG_MS = 25;

const KILL_DESCENDANTS = `
end() { for child in $(pgrep -P "$1"); do (end "$child"); kill -KILL "$child"; done; }
end "$1" 2>/dev/null; true`;

export function checkedSize(cols: unknown, rows: unknown) {
  const size = { columns: Number(cols), rows: Number(rows) };
  if (Object.values(size).every((cells) => cells >= 1 && cells <= 1000)) return size;
  throw new Refusal(400, 'cols and rows must be less than 1000');
}

export class PtySession {
  readonly clients = new Set<WebSocket>();
  active = false;
  private onStart: (pid: number) => void;
  private readonly pid = new Promise<number>((resolve) => (this.onStart = resolve));
  private writing: Promise<unknown> = Promise.resolve();
  private chunks = 0;
  private deleted = false;
  private readonly lastWrites = new WeakMap<WebSocket, number>();

  constructor(
    private readonly namespace: Namespace,
    private readonly request: { argv: string[]; cwd: string; env: Record<string, string>; size: object },
    private readonly conditions: Conditions,
    private readonly onEnd: () => void,
  ) {}

  start() {
    if (this.active) return;
    this.active = true;
    void this.run({ op: 'spawn', ...this.request })
      .catch(() => this.clients.forEach((client) => client.terminate()))
      .finally(() => [(this.active = false), this.onEnd()]);
    this.noticeExit().catch(() => {});
  }

  attach(client: WebSocket) {
    this.start();
    this.clients.add(client);
    client.on('close', () => this.clients.delete(client));
    client.on('message', (bytes: Buffer) => {
      const write = () => this.tell({ op: 'write', data: bytes.toString('base64') });
      this.writing = this.writing.then(write).catch(() => {});
    });
    client.send(JSON.stringify({ type: 'control', status: 'connected' }));
  }

  /** Kills the shell and its descendants, and reports 137 whatever they did. */
  async delete() {
    this.onEnd();
    if (!this.active) return;
    const pid = await this.pid;
    this.deleted = true;
    await this.namespace.shell(KILL_DESCENDANTS, String(pid));
    await this.tell({ op: 'kill', name: 'SIGKILL' }).catch(() => {});
  }

  async tell(request: object) {
    await this.namespace.tell({ ...request, pid: await this.pid });
  }

  private async run(request: object) {
    for await (const { pid, data, code = -1 } of this.namespace.ask(request)) {
      if (pid) this.onStart(pid);
      else if (data) setTimeout(() => this.broadcast(Buffer.from(data, 'base64')), OUTPUT_LAG_MS);
      else return this.end(this.deleted ? 137 : code);
    }
    throw new Error('The sandbox is gone.');
  }

  private broadcast(bytes: Buffer) {
    this.chunks++;
    for (const client of this.clients) {
      if (client.bufferedAmount > MAX_QUEUED_BYTES) client.close(1008, 'slow consumer');
      else client.send(bytes);
      this.lastWrites.set(client, Date.now());
    }
  }

  private end(exitCode: number) {
    this.active = false;
    for (const client of this.clients) {
      // Only daemons newer than the published one know this subprotocol.
      if (client.protocol === EXIT_CONTROL) {
        client.send(JSON.stringify({ type: 'control', status: 'exited', exitCode }), () =>
          client.terminate(),
        );
      } else if (Date.now() - (this.lastWrites.get(client) ?? Infinity) > this.conditions.writeWaitMs) {
        // The closing frame is sent under the deadline of the last output.
        client.terminate();
      } else client.close(exitCode === 0 ? 1000 : 1011, JSON.stringify({ exitCode }));
    }
    this.clients.clear();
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
