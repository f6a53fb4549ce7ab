import { randomUUID } from 'node:crypto';
import { killTagged, listProcesses } from './control';
import type { EnvdClient } from './envd-client';
import type { Input } from './input';

/** What one link to a sandbox leaves to the next. */
export class ReconnectState {
  /** The tags of processes that it could not end. */
  readonly orphans = new Set<string>();
  /** By their terminals' tags. They may hold keys that were typed as the link closed. */
  readonly inputs = new Map<string, Input>();
  private first = true;

  constructor(private readonly identity: string) {}

  /** It names our identity, since another computer may have adopted the same sandbox. */
  newTag(kind: 'command' | 'terminal'): string {
    return `${this.prefix(kind)}${randomUUID()}`;
  }

  async killOrphans(client: EnvdClient): Promise<void> {
    // Whatever command of ours runs before our first link was left by a service that died.
    for (const { tag } of this.first ? await listProcesses(client) : []) {
      if (tag?.startsWith(this.prefix('command'))) this.orphans.add(tag);
    }
    this.first = false;
    await killTagged(client, this.orphans);
  }

  private prefix(kind: string): string {
    return `sandpiper/${this.identity}/${kind}/`;
  }
}
