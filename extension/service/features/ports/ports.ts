import { once } from 'node:events';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import type { PortInfo } from '../../../client/model';
import { hasCode, messageOf, SandpiperError } from '../../../sandbox/errors';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Disposable, SandboxSession } from '../../contract/session';
import { splice } from '../../contract/splice';
import { TREE_VARIABLE } from '../../processes/process-table';
import { LIST, parseListeners } from './listeners';

const POLL_MS = 1500;
/** Each look starts a process in the sandbox. One that nobody has used for this long is looked at less often. */
const RECENT_MS = 20_000;
const QUIET_POLL_MS = 15_000;

type Sandbox = Pick<
  SandboxContext,
  'record' | 'provider' | 'tree' | 'jobs' | 'busy' | 'use' | 'lastUsed' | 'touch' | 'log' | 'changed'
>;

/** Notices the servers that start in a sandbox, and forwards ports to this computer's loopback. */
export class Ports implements SandboxPart {
  private listening: number[] = [];
  private lastTable = '';
  private lookedAt = 0;
  private readonly forwards = new Map<number, { url: string; server?: Server; sockets: Set<Socket> }>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly hasWindow: () => boolean,
  ) {}

  get info(): { ports: PortInfo[] } {
    const ports = [...new Set([...this.listening, ...this.forwards.keys()])]
      .sort((a, b) => a - b)
      .map((port) => ({ port, listening: this.listening.includes(port), url: this.forwards.get(port)?.url }));
    return { ports };
  }

  get keepsServiceUp(): boolean {
    return [...this.forwards.values()].some(({ server }) => server);
  }

  attach(session: SandboxSession): Disposable | undefined {
    if (!session.capabilities.ports.available) return undefined;
    const { sandbox } = this;
    let attached = true;
    const poll = async () => {
      const isRecent = Date.now() - sandbox.lastUsed < RECENT_MS;
      const isDue = sandbox.jobs.length > 0 && Date.now() - this.lookedAt > QUIET_POLL_MS;
      // Only a window has anybody to offer a port to.
      if ((isRecent || isDue) && !sandbox.busy && this.hasWindow())
        await this.look(session).catch(() => undefined);
      if (attached) timer.refresh();
    };
    const timer = setTimeout(() => void poll(), POLL_MS);
    return {
      dispose() {
        attached = false;
        clearTimeout(timer);
      },
    };
  }

  async look(session: SandboxSession): Promise<void> {
    if (!session.sandbox.posix) return;
    const mark = `${TREE_VARIABLE}=${this.sandbox.tree}`;
    const { stdout } = await session.control(['sh', '-c', LIST, 'sh', mark, this.lastTable]);
    const [table = '', owned] = stdout.toString().split('owned\n');
    this.lookedAt = Date.now();
    if (table !== '' && owned === undefined) return;
    // Too long a table is no argument. It is then read in full each time.
    this.lastTable = table.length < 32_000 ? table.slice(0, -1) : '';
    this.listening = parseListeners(table, owned ?? '');
    this.sandbox.changed();
  }

  /** With `localPort`, no other will do. */
  async forward(
    session: SandboxSession,
    port: number,
    localPort?: number,
  ): Promise<{ url: string; audience: string }> {
    const own = session.sandbox.portUrl?.(port);
    const taken = own?.url ?? this.forwards.get(port)?.url;
    if (localPort && taken && taken !== `http://127.0.0.1:${localPort}`)
      throw new SandpiperError('refused', `Port ${port} has the address ${taken}, and cannot have another.`);
    const hasOwnLoopback = this.sandbox.record.isolated && !session.sandbox.sharedLoopback;
    if (localPort === port && !hasOwnLoopback && !this.sandbox.provider.keepsHome)
      throw new SandpiperError(
        'refused',
        `The sandbox shares this computer's ports, so ${port} cannot be forwarded to itself.`,
      );
    const sockets = new Set<Socket>();
    if (own) {
      this.forwards.set(port, { url: own.url, sockets });
    } else if (!this.forwards.has(port)) {
      const server = createServer({ allowHalfOpen: true }, (socket) => {
        sockets.add(socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket)));
        void this.relay(socket, port);
      });
      // The same number if it is free, since pages often name their own port. On a shared loopback, it may be the very same port.
      const listen = (number: number) => once(server.listen(number, '127.0.0.1'), 'listening');
      await listen(localPort ?? (hasOwnLoopback ? port : 0)).catch((cause: unknown) => {
        if (!localPort) return listen(0);
        const why = hasCode(cause, 'EADDRINUSE') ? 'is in use' : `cannot be used (${messageOf(cause)})`;
        throw new SandpiperError('refused', `This computer's port ${localPort} ${why}. Choose another.`, {
          cause,
        });
      });
      if (this.forwards.has(port)) server.close();
      else
        this.forwards.set(port, {
          url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
          server,
          sockets,
        });
    }
    this.sandbox.changed();
    return own ?? { url: this.forwards.get(port)?.url ?? '', audience: 'Only this computer can reach it.' };
  }

  close(port: number): void {
    const forward = this.forwards.get(port);
    this.forwards.delete(port);
    forward?.server?.close();
    for (const socket of forward?.sockets ?? []) socket.destroy();
    this.sandbox.changed();
  }

  didEnd(): void {
    for (const port of this.forwards.keys()) this.close(port);
  }

  private async relay(socket: Socket, port: number): Promise<void> {
    const { sandbox } = this;
    try {
      const session = await sandbox.use();
      if (!session.sandbox.dial) throw new SandpiperError('unsupported', 'it has no way to reach a port');
      splice(socket, await session.sandbox.dial(port), sandbox.touch);
    } catch (error) {
      sandbox.log.write(`Could not reach port ${port}: ${messageOf(error)}`);
      socket.destroy();
    }
  }
}
