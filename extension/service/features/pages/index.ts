// Machines that run in a window's page, and so have to be saved when that window reloads.
import { randomUUID } from 'node:crypto';
import { asPageChannel } from '../../../client/channel';
import { SandpiperError } from '../../../sandbox/errors';
import type { PageChannel, PageRequest } from '../../../sandbox/page';
import { withDeadline } from '../../../sandbox/waiting';
import { call, text } from '../../contract/calls';
import type { Client } from '../../contract/client';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxPart } from '../../contract/part';
import type { SandboxContext } from '../../contract/sandbox-context';
import { stream } from '../../contract/streams';

/** A window has this long to show a page. It may be busy reloading. */
const PAGE_MS = 60_000;
/** If the reload has not come by then, all is as after any other pause. */
const RELOAD_MS = 60_000;

class Hosting implements SandboxPart {
  /** The window whose page it runs in. */
  page?: { window: Client };
  /** Saved for a window's reload, and to be continued when a window connects. */
  awaitsWindow = false;
  /** Settles when it has been continued after the last reload. */
  continued?: Promise<unknown>;

  constructor(readonly sandbox: SandboxContext) {}

  get keepsServiceUp(): boolean {
    return this.awaitsWindow;
  }

  attach(): void {
    this.awaitsWindow = false;
  }

  async save(): Promise<void> {
    await this.sandbox.require('pause', 'be paused');
    await this.sandbox.exclusively((locked) => locked.pause());
  }
}

export function pagesFeature(service: Pick<ServiceContext, 'clients' | 'perSandbox'>) {
  const hostings = service.perSandbox((sandbox) => new Hosting(sandbox));
  const tickets = new Map<string, (page: PageChannel) => void>();

  async function open(request: PageRequest): Promise<PageChannel | undefined> {
    const { window } = service.clients;
    if (!window) return undefined;
    const ticket = randomUUID();
    const relay = () =>
      new Promise<PageChannel>((resolve, reject) => {
        tickets.set(ticket, resolve);
        window.remote.openPage(request, ticket).catch(reject);
      });
    try {
      const channel = await withDeadline(PAGE_MS, () => new Error('It took too long.'), window.closed, relay);
      const hosting = hostings.all.find(({ sandbox }) => sandbox.record.identity === request.identity);
      if (!hosting) return channel;
      const page = (hosting.page = { window });
      return channel.once('close', () => hosting.page === page && (hosting.page = undefined));
    } catch (cause) {
      throw new SandpiperError('unavailable', 'The window did not show the page. Try again.', { cause });
    } finally {
      tickets.delete(ticket);
    }
  }

  async function prepareForReload(client: Client): Promise<void> {
    // One reload can follow another at once, and find a machine on its way into a page.
    for (const { continued } of hostings.all) await continued;
    const hosted = hostings.all.filter(({ page }) => page?.window === client);
    const expectReload = (expected: boolean) => {
      client.leaving = expected;
      for (const hosting of hosted) hosting.awaitsWindow = expected;
    };
    expectReload(true);
    try {
      await Promise.all(hosted.map((hosting) => hosting.save()));
      setTimeout(() => expectReload(false), RELOAD_MS).unref();
    } catch (error) {
      expectReload(false);
      throw error;
    }
  }

  const feature = {
    calls: {
      /** Saves the machines that run in this client's pages. They continue when next used. */
      prepareForReload: call([], (_, client) => prepareForReload(client)),
    },
    streams: {
      page: stream({ ticket: text }, ({ ticket }, channel) => {
        const [waiting, page] = [tickets.get(ticket), asPageChannel(channel)];
        if (waiting) waiting(page);
        else page.destroy();
      }),
    },
    didConnect({ hello }) {
      for (const hosting of hello?.hostsPages ? hostings.all : []) {
        const { sandbox, awaitsWindow } = hosting;
        if (awaitsWindow)
          hosting.continued = sandbox.attempt('continue after the reload', () => sandbox.use());
        hosting.awaitsWindow = false;
      }
    },
  } satisfies Feature;
  return { ...feature, open, awaitsWindow: (sandbox: SandboxContext) => hostings.of(sandbox).awaitsWindow };
}

export type PagesFeature = ReturnType<typeof pagesFeature>;
