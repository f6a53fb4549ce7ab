// A checkpoint is a snapshot at E2B, and both a rollback and a fork are new sandboxes made from it.
import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Checkpoints, Operation, ProviderContext, SandboxRef } from '../../sandbox/provider';
import { readStored, writeStored } from '../../sandbox/stored';
import { Account, isAdopted } from './account';
import { idOf } from './failures';
import { closeAllHosts } from './network-rules';
import { DEFAULT_DOMAIN } from './options';
import { pause, pausesOnTimeout, resume } from './pausing';

export const UNWANTED = { version: 1, schema: z.object({ snapshot: z.string(), domain: z.string() }) };

export class Snapshots implements Checkpoints {
  constructor(private readonly context: ProviderContext) {}

  /**
   * A snapshot that fails or takes over 70 seconds can kill the machine, and E2B then keeps only its last pause. So
   * it is paused and resumed first, which also leaves the snapshot little to save.
   */
  async save(ref: SandboxRef, { signal, progress }: Operation): Promise<string> {
    // Not cancelled halfway, which would leave a snapshot that nobody knows of.
    const account = await Account.open(this.context, ref.options);
    const details = await account.existing(ref);
    signal.throwIfAborted();
    progress('Saving a snapshot at E2B');
    const { sandboxID: id, state, remainingMs } = details;
    const guarded = pausesOnTimeout(details);
    if (state === 'running') await closeAllHosts(account, ref, details);
    if (guarded) await pause(account, details);
    if (guarded || state === 'paused')
      await resume(account, id, Math.max(account.lifetimeSeconds, Math.floor(remainingMs / 1000) - 1));
    const name = `sandpiper-${randomUUID()}`;
    try {
      return await account.saveSnapshot(id, name);
    } catch (error) {
      await account.deleteSnapshot(name).catch(() => {});
      if (!guarded) throw error;
      // E2B may take a dead machine for running. This saves it if it lives, and else brings back the pause above.
      await pause(account, details);
      throw new SandpiperError(
        'failed',
        `E2B could not save the checkpoint, but the sandbox was kept. ${messageOf(error)}`,
      );
    }
  }

  async restore(ref: SandboxRef, checkpoint: string, operation: Operation): Promise<string> {
    const account = await Account.open(this.context, ref.options);
    const details = await account.details(idOf(ref));
    if (details && isAdopted(ref, details)) {
      throw new SandpiperError(
        'refused',
        'On E2B a rollback replaces the sandbox, and this one was adopted. Fork it instead.',
      );
    }
    return this.createFrom(account, ref, checkpoint, operation);
  }

  async fork(
    ref: SandboxRef,
    _source: SandboxRef,
    checkpoint: string,
    operation: Operation,
  ): Promise<string> {
    return this.createFrom(await Account.open(this.context, ref.options), ref, checkpoint, operation);
  }

  /** E2B keeps a snapshot for as long as a sandbox made from it exists, so such a one is noted for later. */
  async remove({ options }: SandboxRef, snapshot: string): Promise<void> {
    const account = await Account.open(this.context, options);
    if (await account.deleteSnapshot(snapshot)) return;
    const file = path.join(this.unwantedFolder, `${randomUUID()}.json`);
    await writeStored(file, UNWANTED, { snapshot, domain: account.options.domain });
  }

  /** Tries those again that `remove` has noted. */
  async removeUnwanted(): Promise<void> {
    const names = await readdir(this.unwantedFolder).catch((error) => {
      if (hasCode(error, 'ENOENT')) return [];
      throw error;
    });
    for (const name of names.filter((name) => name.endsWith('.json'))) {
      const file = path.join(this.unwantedFolder, name);
      const unwanted = await readStored(file, UNWANTED);
      // The key at hand is for one domain only.
      if (unwanted?.domain !== (this.context.environment().E2B_DOMAIN || DEFAULT_DOMAIN)) continue;
      const account = await Account.open(this.context, { domain: unwanted.domain });
      if (await account.deleteSnapshot(unwanted.snapshot)) await rm(file, { force: true });
    }
  }

  private get unwantedFolder(): string {
    return path.join(this.context.folder, 'unwanted-snapshots');
  }

  private createFrom(account: Account, ref: SandboxRef, snapshot: string, { signal, progress }: Operation) {
    signal.throwIfAborted();
    progress('Starting from the snapshot at E2B');
    return account.create(ref, snapshot);
  }
}
