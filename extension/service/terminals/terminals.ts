import { randomUUID } from 'node:crypto';
import type { ManagedSandbox } from '../managed-sandbox';
import type { Job } from '../processes/process-table';
import type { StoredTerminal } from '../registry/record';
import { Terminal } from './terminal';

const DEFAULT_SIZE = { columns: 80, rows: 24 };

/** The terminals of one sandbox. They are stored in its record, so that a later service finds their shells. */
export class Terminals {
  private readonly terminals = new Set<Terminal>();
  private endedOneWasUsed = false;

  constructor(private readonly sandbox: ManagedSandbox) {
    for (const stored of sandbox.record.terminals) this.add(stored);
  }

  get all(): Terminal[] {
    return [...this.terminals];
  }

  get jobs(): Job[] {
    return this.all.flatMap(({ job }) => job ?? []);
  }

  get wereUsed(): boolean {
    return this.endedOneWasUsed || this.all.some((terminal) => terminal.wasUsed);
  }

  create(owner?: string): Terminal {
    this.sandbox.surroundings.onDidChange();
    return this.add({ id: randomUUID(), number: this.freeNumber(), owner, size: DEFAULT_SIZE });
  }

  linked(unbroken: boolean): void {
    for (const terminal of this.terminals) terminal.linked(unbroken);
  }

  /** A shell that had been closed since the checkpoint is back too, in the background. */
  rewind(saved: StoredTerminal[], news: string): void {
    const present = this.all;
    for (const terminal of present)
      terminal.rewind(saved.find(({ id }) => id === terminal.info.id)?.shell, news);
    for (const stored of saved) {
      if (!present.some(({ info }) => info.id === stored.id))
        this.add({ ...stored, number: this.freeNumber(), owner: undefined });
    }
  }

  paused(): void {
    if (this.sandbox.awaitsWindow) return;
    for (const terminal of this.terminals) terminal.notice('The sandbox is paused. Type to resume it.');
  }

  interrupt(reason: string): void {
    for (const terminal of this.terminals) {
      const { owner, viewers } = terminal.info;
      // With its shell gone, nobody would come back for it.
      if (terminal.job && owner === undefined && viewers === 0) terminal.end(1);
      else terminal.interrupt(reason);
    }
  }

  end(reason: string): void {
    for (const terminal of this.terminals) {
      terminal.notice(reason, { always: true });
      terminal.end(0);
    }
  }

  async storeWithScreens(): Promise<void> {
    if (this.terminals.size === 0) return;
    await this.sandbox.store({ terminals: await Promise.all(this.all.map((one) => one.storedWithScreen())) });
  }

  private freeNumber(): number {
    const taken = new Set(this.all.map(({ info }) => info.number));
    let number = 1;
    while (taken.has(number)) number++;
    return number;
  }

  private add(stored: StoredTerminal): Terminal {
    const terminal = new Terminal(this.sandbox, stored, {
      onDidChange: () => this.store(),
      onDidEnd: () => {
        this.endedOneWasUsed ||= terminal.wasUsed;
        this.terminals.delete(terminal);
        this.store();
      },
    });
    this.terminals.add(terminal);
    return terminal;
  }

  private store(): void {
    const { sandbox } = this;
    sandbox.surroundings.onDidChange();
    const terminals = this.all.map(({ stored }) => stored);
    if (!sandbox.gone) void sandbox.attempt('store its terminals', () => sandbox.store({ terminals }));
  }
}
