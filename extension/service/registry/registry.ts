import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, rmdir } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Environment, Provider, ProviderOptions, SandboxRef } from '../../sandbox/provider';
import { readStored } from '../../sandbox/stored';
import { isSameName } from '../../sandbox/text';
import type { Client } from '../contract/client';
import { RECORD_FILE, RECORD_FORMAT, type SandboxRecord } from '../contract/record';
import { SandboxController, type Lock, type SandboxHost } from '../sandbox/controller';
import type { SandboxState } from '../sandbox/state';
import { DestroyedNames } from './destroyed-names';

interface RegistryHost extends SandboxHost {
  /** Each feature's answer to `Feature.retainedBy`. */
  retainedBy: (provider: string) => (SandboxRef[] | undefined)[];
}

/** A record that this version cannot use. It keeps its name, and is never touched. */
export interface UnusableRecord {
  name: string;
  identity: string;
  provider: string;
  reason: string;
}

/** The name is in the folder's too, so that a record that cannot be read still has one. */
const FOLDER_NAME = /^(.+)@([0-9a-f-]{36})$/;

/** Every sandbox that may exist. Each has a folder that holds its record, its log and its sync state. */
export class Registry {
  /** By their folder's name. */
  private readonly unusableRecords = new Map<string, UnusableRecord>();
  private readonly rereading = pLimit(1);
  readonly destroyedNames: DestroyedNames;
  private readonly entries = new Set<SandboxController>();
  private readonly folder: string;

  constructor(
    home: string,
    readonly providers: readonly Provider[],
    private readonly host: RegistryHost,
  ) {
    this.folder = path.join(home, 'sandboxes');
    this.destroyedNames = new DestroyedNames(home);
  }

  get sandboxes(): SandboxController[] {
    return [...this.entries].filter((entry) => entry.state.kind !== 'tombstone');
  }

  get tombstones(): SandboxController[] {
    return [...this.entries].filter((entry) => entry.state.kind === 'tombstone');
  }

  get unusable(): UnusableRecord[] {
    return [...this.unusableRecords.values()];
  }

  /** Takes in the records that the user has repaired, and forgets those whose folder was moved away. */
  rereadUnusable(): Promise<void> {
    return this.rereading(async () => {
      for (const [folderName, before] of [...this.unusableRecords]) {
        const isThere = existsSync(path.join(this.folder, folderName));
        const sandbox = isThere ? await this.loadOne(folderName) : undefined;
        if (this.unusableRecords.get(folderName) !== before) continue;
        this.unusableRecords.delete(folderName);
        if (sandbox) this.entries.add(sandbox);
        this.host.onDidChange();
      }
    });
  }

  async load(): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const loaded = await Promise.all((await readdir(this.folder)).map((name) => this.loadOne(name)));
    const sandboxes = loaded.filter((sandbox) => sandbox !== undefined);
    for (const sandbox of sandboxes.sort((a, b) => a.record.createdAt - b.record.createdAt)) {
      this.entries.add(sandbox);
    }
  }

  private provider(id: string): Provider {
    const provider = this.providers.find((candidate) => candidate.id === id);
    if (provider) return provider;
    const known = this.providers.map((candidate) => candidate.id).join(', ');
    throw new SandpiperError('usage', `There is no provider ${JSON.stringify(id)}. Choose one of: ${known}.`);
  }

  providerFor(client: Client, id: string, options: ProviderOptions) {
    return this.host.access.forClient(client, this.provider(id), options);
  }

  isTaken(name: string): boolean {
    return [...this.sandboxes, ...this.unusable].some((entry) => isSameName(entry.name, name));
  }

  find(name: string): SandboxController | undefined {
    const unusable = this.unusable.find((entry) => isSameName(entry.name, name));
    if (unusable) throw new SandpiperError('damaged', unusable.reason);
    return this.sandboxes.find((sandbox) => isSameName(sandbox.name, name));
  }

  get(name: string): SandboxController {
    const sandbox = this.find(name);
    if (!sandbox) throw this.unknownName(name);
    return sandbox;
  }

  unknownName(name: string): SandpiperError {
    const names = this.sandboxes.map((sandbox) => sandbox.name);
    const hint = names.length ? `There is: ${names.join(', ')}.` : 'Boot one first.';
    return new SandpiperError('not-found', `There is no sandbox named ${JSON.stringify(name)}. ${hint}`);
  }

  /** Takes the name at once. The caller stores the record. */
  add(record: SandboxRecord, environment?: Environment): SandboxController {
    const folder = path.join(this.folder, `${record.name}@${record.identity}`);
    const sandbox = new SandboxController(
      record,
      { kind: 'creating' },
      folder,
      this.provider(record.provider),
      this.host,
      environment,
    );
    this.entries.add(sandbox);
    return sandbox;
  }

  /** The record goes last, so that a failure leaves something to try again. */
  async remove({ sandbox }: Lock): Promise<void> {
    await sandbox.closeFiles();
    const removal = { recursive: true, force: true, maxRetries: 3 };
    for (const name of await readdir(sandbox.folder).catch(() => [])) {
      if (name !== RECORD_FILE) await rm(path.join(sandbox.folder, name), removal);
    }
    await rm(sandbox.folder, removal);
    this.entries.delete(sandbox);
    this.host.onDidChange();
  }

  /**
   * Lets a provider free what no sandbox or feature needs. Tombstones still count as needing it. Returns false if a
   * damaged record keeps that from being known.
   */
  async release(provider: Provider, options?: { spares?: boolean }): Promise<boolean> {
    if (this.unusable.length > 0) return false;
    const sandboxes = [...this.entries].filter((entry) => entry.record.provider === provider.id);
    const retained = this.host.retainedBy(provider.id);
    if (!retained.every((refs) => refs !== undefined)) return false;
    await provider.release?.([...sandboxes.map((entry) => entry.ref), ...retained.flat()], options);
    return true;
  }

  private async loadOne(folderName: string): Promise<SandboxController | undefined> {
    const [, name, identity] = FOLDER_NAME.exec(folderName) ?? [];
    if (!name || !identity) return undefined;
    const folder = path.join(this.folder, folderName);
    let record: SandboxRecord | undefined;
    try {
      record = await readStored(path.join(folder, RECORD_FILE), RECORD_FORMAT);
      if (!record) return await this.removeIfBare(folder);
      const provider = this.providers.find((candidate) => candidate.id === record?.provider);
      if (provider) return new SandboxController(record, stateAtStart(record), folder, provider, this.host);
      throw new Error(`${name} needs the provider "${record.provider}", which this version lacks. Upgrade.`);
    } catch (error) {
      this.unusableRecords.set(folderName, {
        name,
        identity,
        provider: record?.provider ?? 'unknown',
        reason: messageOf(error),
      });
      return undefined;
    }
  }

  /** A crash can leave a folder that never got its record. One with anything else in it may hold work. */
  private async removeIfBare(folder: string): Promise<undefined> {
    const names = await readdir(folder);
    if (names.some((name) => !name.startsWith(RECORD_FILE))) {
      throw new Error(`${folder} has no ${RECORD_FILE}. Put that back, or move the whole folder away.`);
    }
    for (const name of names) await rm(path.join(folder, name));
    await rmdir(folder);
  }
}

function stateAtStart({ phase }: SandboxRecord): SandboxState {
  if (phase === 'ready') return { kind: 'unknown' };
  return { kind: 'tombstone', reason: 'The service ended before it had finished.' };
}
