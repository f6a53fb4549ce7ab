import type * as vscode from 'vscode';
import type { SandboxInfo } from '../../client/api';
import { sandpiperHome } from '../../client/home';
import { inBackground } from '../messages';
import { Owner } from '../owner';
import type { ServiceConnection } from '../service-connection';

/** Keeps the values of secrets for as long as a sandbox has them, and gives them to a service that has restarted. */
export class SecretVault extends Owner {
  /** The ids are in plain storage, so no keyring is opened if there are none. */
  private readonly index = `secrets of ${sandpiperHome()}`;

  constructor(
    private readonly connection: ServiceConnection,
    private readonly storage: vscode.SecretStorage,
    private readonly memory: vscode.Memento,
  ) {
    super();
    this.own(connection.onDidConnect(() => inBackground(() => this.restore())));
    this.own(connection.onDidChangeState(() => inBackground(() => this.forgetUnused())));
  }

  async store(id: string, value: string): Promise<void> {
    await this.storage.store(keyOf(id), value);
    await this.memory.update(this.index, [...this.ids, id]);
  }

  private get ids(): string[] {
    return this.memory.get<string[]>(this.index, []);
  }

  private async restore(): Promise<void> {
    const lacking = this.connection.sandboxes.flatMap(({ secrets = [] }) =>
      secrets.filter((one) => !one.hasValue),
    );
    for (const { id } of lacking.filter(({ id }) => this.ids.includes(id))) {
      const value = await this.storage.get(keyOf(id));
      if (value) await this.connection.connected?.call.restoreSecrets({ [id]: value });
    }
  }

  private async forgetUnused(): Promise<void> {
    const { state, connected } = this.connection;
    const suspects = state ? unused(this.ids, state.sandboxes) : [];
    if (!connected || suspects.length === 0) return;
    // This window may not have heard yet of one that was just added.
    const gone = unused(suspects, (await connected.call.state()).sandboxes);
    for (const id of gone) await this.storage.delete(keyOf(id));
    await this.memory.update(
      this.index,
      this.ids.filter((id) => !gone.includes(id)),
    );
  }
}

/** Neither a damaged record nor an older service says which secrets a sandbox has. */
function unused(ids: string[], sandboxes: SandboxInfo[]): string[] {
  return ids.filter((id) => sandboxes.every(({ secrets }) => secrets?.every((one) => one.id !== id)));
}

function keyOf(id: string): string {
  return `secret ${id}`;
}
