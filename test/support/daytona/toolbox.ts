// The daemon inside one sandbox: commands, uploads and PTYs.
import type { IncomingMessage } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import type { WebSocket } from 'ws';
import { BASE_ENVIRONMENT, type Namespace } from '../namespace/namespace';
import { checkedSize, PtySession } from './pty';
import type { Conditions } from './server';
import { Refusal } from './wire';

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
    private readonly conditions: Conditions,
  ) {
    this.environment = { ...BASE_ENVIRONMENT, ...environment };
  }

  async serve(route: string, request: IncomingMessage) {
    if (route === 'POST /process/execute') return this.execute(await json(request));
    if (route === 'POST /files/bulk-upload') return this.upload(request);
    if (route === 'POST /process/pty') return this.createSession(await json(request));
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
    return session.delete();
  }

  /** Throws before the upgrade, or gives what to do after it. */
  upgrade(path: string): (client: WebSocket) => void {
    const [, id] = /^\/process\/pty\/([^/]+)\/connect$/.exec(path) ?? [];
    if (!id) throw new Refusal(404, 'not found');
    return (client) => {
      const session = this.sessions.get(id);
      if (session) return session.attach(client);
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

  private createSession({ id, cwd = '/', envs, cols = 80, rows = 24, lazyStart }) {
    if (this.sessions.has(id)) throw new Refusal(409, `PTY session with ID '${id}' already exists`);
    const env = { ...this.environment, TERM: 'xterm-256color', ...envs };
    const request = { argv: [this.conditions.shell, '-i', '-l'], cwd, env, size: checkedSize(cols, rows) };
    const session = new PtySession(this.namespace, request, this.conditions, () => this.sessions.delete(id));
    this.sessions.set(id, session);
    if (!lazyStart) session.start();
    return { sessionId: id };
  }

  /**
   * The shell reads the command as its input, and no profile. One text for both streams, in which what is not UTF-8
   * is lost. It waits for all who hold them.
   */
  private async execute({ command, cwd = '/', envs, timeout }) {
    const signal = timeout ? AbortSignal.timeout(timeout * 1000) : undefined;
    const output: Buffer[] = [];
    let exitCode = -1;
    try {
      const request = {
        op: 'spawn',
        argv: [this.conditions.shell],
        cwd,
        env: { ...this.environment, ...envs },
        stdin: true,
      };
      for await (const answer of this.namespace.ask(request, { signal })) {
        if (answer.pid) this.feed(answer.pid, command).catch(() => {});
        if (answer.data) output.push(Buffer.from(answer.data, 'base64'));
        exitCode = answer.code ?? exitCode;
      }
    } catch (error) {
      if (signal?.aborted) throw new Refusal(408, 'command execution timeout');
      if (error.code !== 'E2BIG') throw error;
    }
    return { exitCode, result: Buffer.concat(output).toString() };
  }

  private async feed(pid: number, text: string) {
    await this.namespace.tell({ op: 'write', pid, data: Buffer.from(text).toString('base64') });
    await this.namespace.tell({ op: 'closeInput', pid });
  }

  private async upload(request: IncomingMessage) {
    const headers = { 'Content-Type': request.headers['content-type']! };
    const form = await new Response(await buffer(request), { headers }).formData();
    for (let index = 0; form.has(`files[${index}].path`); index++) {
      const path = form.get(`files[${index}].path`);
      await this.namespace
        .tell({ op: 'upload', path }, form.get(`files[${index}].file`).stream())
        .catch((error) => {
          const reason = `${path}: write: write ${path}: ${error.message.toLowerCase()}`;
          throw new Refusal(400, reason, { errors: [reason], files: null });
        });
    }
  }
}
