import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Candidate } from '../../sandbox/provider';
import { untilAborted } from '../../sandbox/waiting';
import type { ManagedSandbox } from '../managed-sandbox';
import { unattended, type Task } from '../task';
import { removeReplaced, verifyIdentity } from './identity';
import { openLink, type Link } from './link';
import { continueSuspended } from './quiesce';
import { Upkeep } from './upkeep';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

/** Keeps a sandbox's link: opens it on use, and again when it drops. Methods marked "in turn" need the lock. */
export class Connection {
  link?: Link;
  /** What the last link could do, for showing while there is none. */
  last?: Pick<Link, 'capabilities' | 'transport' | 'transportReason'> & { root: string };
  /** Whether it may have gone back in time since sync last saw it. Only a link that is back at once says no. */
  rewound = true;

  private upkeep?: Upkeep;
  private retry?: NodeJS.Timeout;
  private retryMs = FIRST_RETRY_MS;
  /** Why the last link closed by itself, until the next one opens. */
  private lossReason?: string;

  constructor(private readonly sandbox: ManagedSandbox) {}

  /** The link, if it can be used right now. */
  get ready(): Link | undefined {
    return this.sandbox.busy ? undefined : this.open;
  }

  private get open(): Link | undefined {
    return this.link?.sandbox.closed.aborted ? undefined : this.link;
  }

  /** Wakes the sandbox if need be. */
  async use(task: Task = unattended()): Promise<Link> {
    const wake = () => this.sandbox.exclusively(() => this.wake(task));
    return this.ready ?? untilAborted(wake(), task.signal);
  }

  /** In turn. `unbroken`: a pause of our own has just kept it exactly as it was. */
  async wake(task: Task, { unbroken = false } = {}): Promise<Link> {
    const { sandbox } = this;
    task.signal.throwIfAborted();
    if (sandbox.gone) throw new SandpiperError('not-found', `${sandbox.name} has been destroyed.`);
    if (this.open) return this.open;
    await this.close();

    const candidate = await this.observe();
    if (!candidate) {
      throw new SandpiperError('not-found', `${sandbox.name} no longer exists. Destroy it to free its name.`);
    }
    try {
      if (candidate.state !== 'running') {
        sandbox.show('booting', candidate.state === 'paused' ? 'Resuming' : 'Starting');
        await sandbox.provider.start(sandbox.ref, sandbox.operation(task));
      }
      if (unbroken && candidate.state !== 'stopped') this.rewound = false;
      return await this.connect(task);
    } catch (error) {
      sandbox.log.write(`Could not start: ${messageOf(error)}`);
      await this.observe().catch(() => undefined);
      task.signal.throwIfAborted();
      throw error;
    }
  }

  /** In turn. The sandbox must be running. */
  async connect(task: Task): Promise<Link> {
    const { sandbox } = this;
    const link = await openLink(sandbox, sandbox.operation(task));
    const { capabilities, transport, transportReason } = link;
    this.link = link;
    this.last = { capabilities, transport, transportReason, root: link.sandbox.root };
    this.lossReason = undefined;
    this.upkeep = new Upkeep(sandbox, link);
    sandbox.awaitsWindow = false;
    sandbox.touch();
    sandbox.log.write(`Connected. Files travel by the ${transport} transport: ${transportReason}`);

    await sandbox.attempt('continue suspended programs', () => continueSuspended(sandbox, link));
    await sandbox.sync?.connect(link, this.rewound);
    await sandbox.attempt('set up its network', () => sandbox.network.connect(link));
    sandbox.ports.connect(link);
    sandbox.mount.connect(link.files);
    sandbox.terminals.linked(!this.rewound);
    this.rewound = false;
    if (!sandbox.firstBoot) sandbox.show('running');

    const { closed } = link.sandbox;
    if (closed.aborted) this.lost(link);
    else closed.addEventListener('abort', () => this.lost(link), { once: true });
    return link;
  }

  /** In turn. The sandbox goes on as it is. */
  async close(): Promise<void> {
    const { link, sandbox } = this;
    clearTimeout(this.retry);
    if (!link) return;
    this.link = undefined;
    this.upkeep?.dispose();
    sandbox.network.disconnect();
    sandbox.ports.disconnect();
    sandbox.mount.disconnect();
    await sandbox.sync?.disconnect();
    await sandbox.attempt('close the link', () => link.close());
    await sandbox.attempt('close the link', () => link.sandbox.close());
  }

  /** In turn. Asks the provider for the true state, and shows it. Never wakes. */
  async observe(): Promise<Candidate | undefined> {
    const { sandbox } = this;
    let candidate;
    try {
      if (sandbox.record.replacing) await removeReplaced(sandbox);
      candidate = await verifyIdentity(sandbox);
    } catch (error) {
      if (this.open) throw error;
      this.rewound = true;
      sandbox.show(hasCode(error, 'needs-key') ? 'needs-key' : 'unreachable', messageOf(error));
      throw error;
    }
    const state = candidate?.state ?? 'absent';
    sandbox.expiresAt = candidate?.expiresAt;
    sandbox.show(state, state === 'stopped' ? this.lossReason : undefined);
    if (state !== 'running') this.rewound = true;
    if (state === 'stopped') sandbox.terminals.interrupt(this.lossReason ?? `${sandbox.name} has stopped.`);
    if (state === 'absent') sandbox.terminals.interrupt(`${sandbox.name} no longer exists.`);
    return candidate;
  }

  /** Learns the state of a sandbox that has no link, and connects if it runs. Never wakes, and never throws. */
  async refresh(): Promise<void> {
    const { sandbox } = this;
    await sandbox.exclusively(async () => {
      if (sandbox.gone || this.open) return;
      await this.close();
      const reconnects = this.last?.capabilities.reconnect.available ?? true;
      try {
        const candidate = await this.observe();
        if (candidate?.state === 'running' && reconnects) await this.connect(unattended());
      } catch (error) {
        this.rewound = true;
        if (sandbox.state === 'running') sandbox.show('unreachable', messageOf(error));
        if (reconnects && sandbox.state === 'unreachable') this.refreshLater();
      }
    });
  }

  private lost(link: Link): void {
    if (this.link !== link) return;
    const { sandbox } = this;
    const wasSteady = this.upkeep !== undefined && this.upkeep.ageMs > LONGEST_RETRY_MS;
    this.lossReason = messageOf(link.sandbox.closed.reason);
    sandbox.log.write(`The link closed: ${this.lossReason}`);
    if (wasSteady) this.retryMs = FIRST_RETRY_MS;
    // A link that keeps dropping as soon as it opens is retried ever more slowly.
    if (this.retryMs === FIRST_RETRY_MS) {
      this.retryMs *= 2;
      void this.refresh();
    } else {
      sandbox.show('unreachable', this.lossReason);
      this.refreshLater();
    }
  }

  private refreshLater(): void {
    clearTimeout(this.retry);
    this.retry = setTimeout(() => void this.refresh(), this.retryMs).unref();
    this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
  }
}
