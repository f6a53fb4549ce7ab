// The daemon inside one sandbox: commands, uploads and PTYs.
import type { IncomingMessage } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import type { WebSocket } from 'ws';
import { BASE_ENVIRONMENT, type Namespace } from '../namespace/namespace';
import { checkedSize, PtySession } from './pty';
import { Refusal } from './wire';

const ENVIRONMENT_PROTOCOL = 'X-Daytona-Pty-Envs~';

/** All but the namespace's first process and its daemon. Later rounds catch what was started meanwhile. */
const END_PROGRAMS = `
for round in 1 2 3; do
  for entry in /proc/[0-9]*; do
    pid=\${entry#/proc/}
    [ $pid = 1 ] || [ $pid = $PPID ] || [ $pid = $$ ] || kill -KILL $pid
  done
done 2>/dev/null; true`;

export class Toolbox {
  readonly sessions = new Map<string, PtySession>();
  private readonly environment;

  constructor(
    private readonly namespace: Namespace,
    environment: Record<string, string>,
  ) {
    this.environment = { ...BASE_ENVIRONMENT, ...environment };
  }

  async serve(route: string, request: IncomingMessage) {
    if (route === 'POST /process/execute') return this.execute(await json(request));
    if (route === 'POST /files/bulk-upload') return this.upload(request);
    if (route === 'GET /process/pty') {
      return { sessions: [...this.sessions].map(([id, { active }]) => ({ id, active })) };
    }
    const [, method, id, action] = /^(\w+) \/process\/pty\/([^/]+)(\/resize)?$/.exec(route) ?? [];
    const session = this.sessions.get(id);
    if (method === 'POST' && action) {
      const { cols, rows } = await json(request);
      const size = checkedSize(cols, rows);
      if (!session) throw new Refusal(410, 'PTY session not found');
      return session.tell({ op: 'resize', size }).catch(() => {});
    }
    if (method !== 'DELETE' || !session) throw new Refusal(404, 'not found');
    return session.tell({ op: 'kill', name: 'SIGKILL' });
  }

  /** Throws before the upgrade, or gives what to do after it. */
  upgrade(path: string, query: URLSearchParams, protocols: string[]): (client: WebSocket) => void {
    if (path === '/process/pty/create-connect') {
      const id = query.get('id')!;
      const size = checkedSize(query.get('cols'), query.get('rows'));
      if (this.sessions.has(id)) throw new Refusal(409, `PTY session with ID '${id}' already exists`);
      const encoded = protocols.find((name) => name.startsWith(ENVIRONMENT_PROTOCOL));
      const given = encoded && JSON.parse(String(Buffer.from(encoded.split('~')[1], 'base64url')));
      return (client) => {
        const env = { ...this.environment, TERM: 'xterm-256color', ...given };
        const session = new PtySession(this.namespace, env, size);
        this.sessions.set(id, session);
        void session.finished.then(() => this.sessions.delete(id));
        session.attach(client);
      };
    }
    const [, id] = /^\/process\/pty\/([^/]+)\/connect$/.exec(path) ?? [];
    if (!id) throw new Refusal(404, 'not found');
    return (client) => {
      const session = this.sessions.get(id);
      if (session?.active) return session.attach(client);
      const error = 'Failed to connect to PTY session: PTY session not found';
      client.send(JSON.stringify({ type: 'control', status: 'error', error }), () => client.terminate());
    };
  }

  /** With a code, as a proxy that is shutting down would. */
  dropSockets(code?: number) {
    for (const { clients } of this.sessions.values()) {
      for (const client of clients) {
        if (code) client.close(code);
        else client.terminate();
      }
    }
  }

  async stop() {
    this.dropSockets();
    this.sessions.clear();
    await this.namespace.shell(END_PROGRAMS);
  }

  /** One text for both streams, in which what is not UTF-8 is lost. It waits for all who hold them. */
  private async execute({ command, cwd = '/', envs, timeout = 10 }) {
    const argv = ['/bin/bash', '-c', command];
    const signal = AbortSignal.timeout(timeout * 1000);
    const output: Buffer[] = [];
    let exitCode = -1;
    try {
      const request = { op: 'spawn', argv, cwd, env: { ...this.environment, ...envs } };
      for await (const answer of this.namespace.ask(request, { signal })) {
        if (answer.data) output.push(Buffer.from(answer.data, 'base64'));
        exitCode = answer.code ?? exitCode;
      }
    } catch (error) {
      if (signal.aborted) throw new Refusal(408, 'command execution timeout');
      if (error.code !== 'E2BIG') throw error;
    }
    return { exitCode, result: Buffer.concat(output).toString() };
  }

  private async upload(request: IncomingMessage) {
    const headers = { 'Content-Type': request.headers['content-type']! };
    const form = await new Response(await buffer(request), { headers }).formData();
    for (let index = 0; form.has(`files[${index}].path`); index++) {
      const path = form.get(`files[${index}].path`);
      await this.namespace
        .tell({ op: 'upload', path }, form.get(`files[${index}].file`).stream())
        .catch((error) => {
          throw new Refusal(400, `${path}: ${error.message.toLowerCase()}`);
        });
    }
  }
}
