import { randomUUID } from 'node:crypto';
import type { SandboxPart } from '../../contract/part';
import type { StoredCheckpoint, StoredTerminal } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { Job, SandboxSession } from '../../contract/session';
import { Terminal, type TerminalOwner } from './terminal';

const DEFAULT_SIZE = { columns: 80, rows: 24 };

interface Uses extends Omit<TerminalOwner, 'onDidChange' | 'onDidEnd'> {
  /** Whether the sandbox will resume by itself in a moment. */
  resumesSoon: () => boolean;
}

/** The terminals of one sandbox. They are stored in its record, so that a later service finds their shells. */
export class Terminals implements SandboxPart {
  private readonly terminals = new Set<Terminal>();
  private endedOneWasUsed = false;

  constructor(
    private readonly sandbox: SandboxContext,
    private readonly uses: Uses,
  ) {
    for (const stored of sandbox.record.terminals) this.add(stored);
  }

  get all(): Terminal[] {
    return [...this.terminals];
  }

  get jobs(): Job[] {
    return this.all.flatMap(({ job }) => job ?? []);
  }

  get info() {
    return { terminals: this.all.map(({ info }) => info) };
  }

  get checkpointed() {
    return { terminals: this.all.map(({ stored }) => stored).filter(({ shell }) => shell) };
  }

  get wasUsed(): boolean {
    return this.endedOneWasUsed || this.all.some((terminal) => terminal.wasUsed);
  }

  create(owner?: string, program?: string[]): Terminal {
    this.sandbox.changed();
    return this.add({ id: randomUUID(), number: this.freeNumber(), owner, program, size: DEFAULT_SIZE });
  }

  attach({ rewound }: SandboxSession): void {
    for (const terminal of this.terminals) terminal.connected(!rewound);
  }

  /** A shell that had been closed since the checkpoint is back too, in the background. */
  didRollBack({ label, terminals: saved }: StoredCheckpoint): void {
    const news = `Rolled back to "${label}". Press Enter for a prompt.`;
    const present = this.all;
    for (const terminal of present)
      terminal.rewind(saved.find(({ id }) => id === terminal.info.id)?.shell, news);
    for (const stored of saved) {
      if (!present.some(({ info }) => info.id === stored.id))
        this.add({ ...stored, number: this.freeNumber(), owner: undefined });
    }
  }

  didPause(): void {
    if (this.uses.resumesSoon()) return;
    for (const terminal of this.terminals) terminal.notice('The sandbox is paused. Type to resume it.');
  }

  didStop(reason: string): void {
    for (const terminal of this.terminals) {
      const { owner, viewers } = terminal.info;
      // With its shell gone, nobody would come back for it.
      if (terminal.job && owner === undefined && viewers === 0) terminal.end(1);
      else terminal.interrupt(reason);
    }
  }

  didEnd(reason: string): void {
    for (const terminal of this.terminals) {
      terminal.notice(reason, { always: true });
      terminal.end(0);
    }
  }

  async didDisconnect(): Promise<void> {
    if (this.terminals.size === 0) return;
    await this.sandbox.attempt("store its terminals' screens", async () => {
      const screens = new Map(
        await Promise.all(this.all.map(async (one) => [one, await one.storedWithScreen()] as const)),
      );
      // One may have been opened or closed meanwhile.
      await this.sandbox.update(() => ({ terminals: this.all.map((one) => screens.get(one) ?? one.stored) }));
    });
  }

  private freeNumber(): number {
    const taken = new Set(this.all.map(({ info }) => info.number));
    let number = 1;
    while (taken.has(number)) number++;
    return number;
  }

  private add(stored: StoredTerminal): Terminal {
    const terminal = new Terminal(this.sandbox, stored, {
      ...this.uses,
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
    sandbox.changed();
    const change = () => ({ terminals: this.all.map(({ stored }) => stored) });
    if (!sandbox.gone) void sandbox.attempt('store its terminals', () => sandbox.update(change));
  }
}
