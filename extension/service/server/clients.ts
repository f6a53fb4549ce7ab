import { randomUUID } from 'node:crypto';
import type { BirpcReturn } from 'birpc';
import type { ClientCalls } from '../../client/api';
import type { Hello } from '../../client/wire';
import type { NetworkAnswer } from '../../client/work-api';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import type { PageChannel, PageRequest } from '../../sandbox/page';
import type { Question } from '../../sandbox/provider';
import { untilAborted } from '../../sandbox/waiting';
import type { ManagedSandbox } from '../managed-sandbox';
import type { Task } from '../task';

export const CLIENT_EVENTS = [
  'stateChanged',
  'progress',
  'logged',
  'filesChanged',
  'warn',
  'stopping',
] as const;

type ClientEvent = (typeof CLIENT_EVENTS)[number];

/** A window has this long to show a page. It may be busy reloading. */
const PAGE_MS = 60_000;

/** A provider's question holds its sandbox's lock, so one that nobody sees must not stay open. */
const QUESTION_MS = 120_000;

/** One window, or one run of the command line. */
export class Client {
  hello?: Hello;
  /** It is about to reload, so it is asked nothing more. */
  leaving = false;
  /** Sandboxes whose file events it hears, by name in lower case. */
  readonly watched = new Set<string>();
  /** Identities of the sandboxes that run in its pages. */
  readonly hosted = new Set<string>();
  private readonly ending = new AbortController();
  private readonly tasks = new Map<string, AbortController>();

  readonly closed = this.ending.signal;

  constructor(readonly remote: () => BirpcReturn<ClientCalls, object>) {}

  tell<Name extends ClientEvent>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    // A client that has just gone needs no news.
    this.remote()
      .$callEvent(name, ...(args as never))
      .catch(() => undefined);
  }

  /** Cancelled by the client's word, which may come first, or by its going. */
  async runTask<T>(id: string = randomUUID(), work: (task: Task) => Promise<T>): Promise<T> {
    const { signal } = this.controller(id);
    try {
      return await work({ signal, progress: (message) => this.tell('progress', id, message) });
    } catch (error) {
      throw error instanceof Error && error.name === 'AbortError' ? cancelled() : error;
    } finally {
      this.tasks.delete(id);
    }
  }

  cancel(id: string): void {
    this.controller(id).abort(cancelled());
  }

  close(): void {
    this.ending.abort(cancelled());
    for (const id of this.tasks.keys()) this.cancel(id);
  }

  private controller(id: string): AbortController {
    const controller = this.tasks.get(id) ?? new AbortController();
    this.tasks.set(id, controller);
    return controller;
  }
}

export class Clients {
  /** The one that was active last comes last. It is the likeliest to have the user's eye. */
  private readonly clients = new Set<Client>();
  private readonly tickets = new Map<string, (page: PageChannel) => void>();

  get all(): Client[] {
    return [...this.clients];
  }

  get window(): Client | undefined {
    return this.all.findLast(({ hello, leaving }) => hello?.hostsPages && !leaving);
  }

  noteActive(client: Client): void {
    this.clients.delete(client);
    if (!client.closed.aborted) this.clients.add(client);
  }

  remove(client: Client): void {
    this.clients.delete(client);
    client.close();
  }

  tell<Name extends ClientEvent>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    for (const client of this.clients) if (client.hello) client.tell(name, ...args);
  }

  watching(sandbox: ManagedSandbox): Client[] {
    return this.all.filter(({ watched }) => watched.has(sandbox.name.toLowerCase()));
  }

  async ask(question: Question): Promise<string | undefined> {
    const client = this.all.findLast(({ hello, leaving }) => hello?.answers && !leaving);
    if (!client) return undefined;
    const asking = untilAborted(client.remote().ask(question), AbortSignal.timeout(QUESTION_MS));
    const answer: unknown = await asking.catch(() => undefined);
    return typeof answer === 'string' ? answer : undefined;
  }

  /** Only a window is asked: a command line's input belongs to its command. */
  async askNetwork(name: string, host: string): Promise<NetworkAnswer | undefined> {
    const answer = await this.window
      ?.remote()
      .askNetwork(name, host)
      .catch(() => undefined);
    return (['once', 'always', 'deny'] as const).find((known) => known === answer);
  }

  async openPage(request: PageRequest): Promise<PageChannel | undefined> {
    const client = this.window;
    if (!client) return undefined;
    const ticket = randomUUID();
    const relayed = new Promise<PageChannel>((resolve, reject) => {
      this.tickets.set(ticket, resolve);
      client.remote().openPage(request, ticket).catch(reject);
    });
    try {
      // In Node 20, a time-out that only `AbortSignal.any` refers to can be collected before it fires.
      const page = await untilAborted(untilAborted(relayed, client.closed), AbortSignal.timeout(PAGE_MS));
      client.hosted.add(request.identity);
      return page.once('close', () => client.hosted.delete(request.identity));
    } catch (cause) {
      throw new SandpiperError('unavailable', 'The window did not show the page. Try again.', { cause });
    } finally {
      this.tickets.delete(ticket);
    }
  }

  redeem(ticket: string, page: PageChannel): void {
    const waiting = this.tickets.get(ticket);
    if (waiting) waiting(page);
    else page.destroy();
  }
}
