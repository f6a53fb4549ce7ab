import { randomUUID } from 'node:crypto';
import type { ClientCalls } from '../../client/model';
import type { Hello } from '../../client/wire';
import { cancelled } from '../../sandbox/errors';
import type { Question } from '../../sandbox/provider';
import { within } from '../../sandbox/waiting';
import type { Client, ClientEvent, Clients } from '../contract/client';
import type { Task } from '../contract/task';

/** A provider's question holds its sandbox's lock, so one that nobody sees must not stay open. */
const QUESTION_MS = 120_000;

export class ConnectedClient implements Client {
  hello?: Hello;
  leaving = false;
  private readonly ending = new AbortController();
  private readonly tasks = new Map<string, AbortController>();

  readonly closed = this.ending.signal;

  constructor(private readonly connection: () => Client['remote']) {}

  get remote() {
    return this.connection();
  }

  tell<Name extends ClientEvent>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    // A client that has just gone needs no news.
    this.remote.$callEvent(name, ...(args as never)).catch(() => undefined);
  }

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

  cancel(id: string, reason: Error = cancelled()): void {
    this.controller(id).abort(reason);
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

export class ConnectedClients implements Clients {
  private readonly clients = new Set<ConnectedClient>();

  get all(): ConnectedClient[] {
    return [...this.clients];
  }

  get window(): ConnectedClient | undefined {
    return this.all.findLast(({ hello, leaving }) => hello?.hostsPages && !leaving);
  }

  noteActive(client: ConnectedClient): void {
    this.clients.delete(client);
    if (!client.closed.aborted) this.clients.add(client);
  }

  remove(client: ConnectedClient): void {
    this.clients.delete(client);
    client.close();
  }

  tell<Name extends ClientEvent>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    for (const client of this.clients) if (client.hello) client.tell(name, ...args);
  }

  async ask(question: Question): Promise<string | undefined> {
    const client = this.all.findLast(({ hello, leaving }) => hello?.answers && !leaving);
    if (!client) return undefined;
    const asking = within(QUESTION_MS, client.remote.ask(question), 'Nobody answered.');
    const answer: unknown = await asking.catch(() => undefined);
    return typeof answer === 'string' ? answer : undefined;
  }
}
