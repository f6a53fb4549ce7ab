// VS Code forgets the rows below one that is redrawn until the window has fetched them again, and a click in
// between reaches its command without a row. So as little as possible is redrawn.
import { isDeepStrictEqual } from 'node:util';
import type { SandboxInfo, ServiceState } from '../../client/api';
import type { Node } from './nodes';

type Row = Node & { sandbox: SandboxInfo };
type Roots = Pick<ServiceState, 'sandboxes' | 'tombstones'>;

/** The rows that can be redrawn by themselves. VS Code knows each by the object that it was given. */
export class DrawnRows {
  private outline: unknown;
  /** The window has yet to fetch the top rows, and will then get the newest ones without being told again. */
  private isAwaitingFetch = true;
  private readonly rows = new Map<string, Row>();

  /** Starts anew, with the top rows of this state. */
  roots(state: Roots | undefined): Node[] {
    this.outline = outlineOf(state);
    this.isAwaitingFetch = false;
    this.rows.clear();
    return [
      ...(state?.sandboxes ?? []).map((sandbox) => this.keep({ kind: 'sandbox', sandbox })),
      ...(state?.tombstones ?? []).map((tombstone): Node => ({ kind: 'tombstone', tombstone })),
    ];
  }

  keep(row: Row): Row {
    this.rows.set(`${row.kind}/${row.sandbox.name}`, row);
    return row;
  }

  find(kind: Row['kind'], name: string): Row | undefined {
    return this.rows.get(`${kind}/${name}`);
  }

  /** Brings the rows up to date, and returns those to redraw. */
  update(state: Roots | undefined): Row[] | 'all' {
    if (this.isAwaitingFetch) return [];
    if (!state || !isDeepStrictEqual(outlineOf(state), this.outline)) {
      this.isAwaitingFetch = true;
      return 'all';
    }
    return state.sandboxes.flatMap((sandbox) => {
      const top = this.find('sandbox', sandbox.name);
      if (!top || isDeepStrictEqual(top.sandbox, sandbox)) return [];
      const isSyncAlone = apartFromSyncStatus(top.sandbox) === apartFromSyncStatus(sandbox);
      const row = isSyncAlone ? this.find('sync', sandbox.name) : top;
      top.sandbox = sandbox;
      if (row) row.sandbox = sandbox;
      return row ?? [];
    });
  }
}

function outlineOf(state: Roots | undefined): unknown {
  return state && [state.sandboxes.map(({ name, identity }) => [name, identity]), state.tombstones];
}

function apartFromSyncStatus({ sync, ...rest }: SandboxInfo): string {
  return JSON.stringify([rest, sync && { ...sync, status: undefined }]);
}
