import { rm } from 'node:fs/promises';
import path from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { createDiskFiles } from '../../files/disk-files';
import type { Capability } from '../../sandbox/capabilities';
import { diskUse } from '../../sandbox/disk-use';
import { SandpiperError } from '../../sandbox/errors';
import { parseOptions } from '../../sandbox/options';
import type {
  Candidate,
  Checkup,
  FolderPlace,
  Operation,
  Provider,
  ProviderContext,
  ProviderOptions,
  Sandbox,
  SandboxRef,
  Templates,
  Traits,
  Variant,
} from '../../sandbox/provider';
import { AgentProcess } from './agent-process';
import { checkUp } from './checkup';
import { Discards } from './discards';
import { foldersOf } from './folders';
import { probeIsolation } from './isolation/choose';
import type { Isolation, System } from './isolation/isolator';
import { type Obstacle, TURNED_OFF } from './isolation/obstacles';
import { prepareLaunch } from './launch';
import { type LocalOptions, Options } from './options';
import { readRecord, recordFile, writeRecord } from './record';
import { homeTemplates } from './templates';

const CAPABILITIES: readonly Capability[] = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'persistentTerminals',
  'reconnect',
  'templates',
  'ports',
];

export function createLocalProvider(
  context: ProviderContext,
  system: System = { platform: process.platform, root: '/' },
): Provider {
  return new LocalProvider(context, system);
}

/** What the service knows of one sandbox, by its folder, beyond what is stored. */
interface Slot {
  inTurn: LimitFunction;
  agent?: AgentProcess;
}

class LocalProvider implements Provider {
  readonly id = 'local';
  readonly speed = 'native';
  readonly variants: readonly Variant[] = [
    {
      label: 'Local shell',
      description: "This computer's tools, in a private copy of the folder",
      options: {},
    },
  ];
  readonly startOptions = ['memoryMB', 'processes', 'tmpMB', 'allowCalls', 'hostPorts'];
  readonly templates: Templates;
  private readonly slots = new Map<string, Slot>();
  private readonly discards: Discards;
  private probe: Promise<Isolation> | undefined;
  /** Set once a sandbox has reached a canary. No probe can outweigh that. */
  private leak: Obstacle | undefined;

  constructor(
    private readonly context: ProviderContext,
    private readonly system: System,
  ) {
    this.templates = homeTemplates(this, system.platform);
    this.discards = new Discards(path.join(context.folder, 'discarded'), context.warn);
  }

  resolveOptions(given: ProviderOptions): LocalOptions {
    return parseOptions(this.id, Options, given);
  }

  async traits(options: ProviderOptions): Promise<Traits> {
    const isolation = await this.isolation(options);
    return 'confine' in isolation
      ? {
          isolated: true,
          isolation: isolation.label,
          capabilities: [...CAPABILITIES, 'network', 'secrets'],
        }
      : { isolated: false, isolation: isolation.obstacle, capabilities: CAPABILITIES };
  }

  async examine(options: ProviderOptions): Promise<Checkup> {
    return checkUp(await this.isolation(options, 'anew'), this.context.environment().PATH);
  }

  async create(ref: SandboxRef, operation: Operation): Promise<string> {
    operation.signal.throwIfAborted();
    if (!(await readRecord(ref.folder))) {
      await writeRecord(ref.folder, {
        identity: ref.identity,
        isolated: 'confine' in (await this.isolation(ref.options)),
      });
    }
    await this.start(ref, operation);
    return ref.identity;
  }

  async find(ref: SandboxRef): Promise<Candidate[]> {
    const record = await readRecord(ref.folder);
    if (!record) return [];
    const state = this.slots.get(ref.folder)?.agent?.running ? 'running' : 'stopped';
    return [{ id: record.identity, identity: record.identity, state }];
  }

  async connect(ref: SandboxRef): Promise<Sandbox> {
    return this.inTurn(ref, async ({ agent }) => {
      if (agent?.running) return agent.connect();
      throw new SandpiperError('unavailable', `The sandbox ${ref.name} is not running. Start it first.`);
    });
  }

  async start(ref: SandboxRef, operation: Operation): Promise<void> {
    await this.inTurn(ref, async (slot) => {
      if (slot.agent?.running) return;
      await slot.agent?.gone;
      operation.progress('Starting the local sandbox');
      const isolation = await this.isolationToStart(ref);
      operation.signal.throwIfAborted();
      const launch = await prepareLaunch(
        this.context,
        ref,
        this.resolveOptions(ref.options),
        isolation,
        operation.log,
      );
      slot.agent = new AgentProcess(launch, operation.log);
      const breach = await slot.agent.verify().catch((error: unknown) => {
        // The system may have changed since the probe.
        this.probe = undefined;
        throw error;
      });
      if (breach && 'confine' in isolation) {
        this.leak = isolation.leak(breach);
        throw new SandpiperError(
          'refused',
          `${ref.name} was not started, because ${this.leak.obstacle}. ${this.leak.remedy}`,
        );
      }
    });
  }

  async stop(ref: SandboxRef): Promise<void> {
    await this.inTurn(ref, async ({ agent }) => agent?.stop());
  }

  async destroy(ref: SandboxRef): Promise<void> {
    await this.inTurn(ref, async ({ agent }) => {
      const record = await readRecord(ref.folder);
      if (record && record.identity !== (ref.id ?? ref.identity)) return;
      await agent?.stop();
      await this.discards.add(foldersOf(ref).all);
      // Last, so that a removal that fails half way is found and finished.
      await rm(recordFile(ref.folder), { force: true });
    });
  }

  /** The sandbox cannot write there, so the service may. */
  placeFolder(ref: SandboxRef, _sandbox: Sandbox, name: string): Promise<FolderPlace> {
    return Promise.resolve({ files: createDiskFiles(path.join(foldersOf(ref).all, name)) });
  }

  diskUse = (ref: SandboxRef) => diskUse(ref.folder);

  async release(_remaining: readonly SandboxRef[], { spares = false } = {}): Promise<void> {
    if (spares) await this.discards.empty();
  }

  finish(): Promise<void> {
    return this.discards.empty();
  }

  private async inTurn<T>(ref: SandboxRef, task: (slot: Slot) => Promise<T>): Promise<T> {
    const slot = this.slots.get(ref.folder) ?? { inTurn: pLimit(1) };
    this.slots.set(ref.folder, slot);
    return slot.inTurn(async () => {
      try {
        return await task(slot);
      } finally {
        if (!slot.agent?.running) {
          await slot.agent?.gone;
          if (slot.inTurn.pendingCount === 0) this.slots.delete(ref.folder);
        }
      }
    });
  }

  /** A failed probe is repeated. No new result is kept while it could label a running sandbox as what it is not. */
  private async isolation(options: ProviderOptions, look?: 'anew'): Promise<Isolation> {
    if (!this.resolveOptions(options).isolate) return TURNED_OFF;
    if (this.leak) return this.leak;
    const known = await this.probe;
    const running = [...this.slots.values()].flatMap(({ agent }) => (agent?.running ? [agent] : []));
    const works = known !== undefined && 'confine' in known;
    const inUse = running.some((agent) => agent.isolated === works);
    if (known && !look && (works || inUse || known.isLasting)) return known;
    const probe = probeIsolation(this.context, this.system);
    if (!known || !inUse) this.probe = probe;
    return probe;
  }

  /** Once isolated, always isolated: its files may have been written by code that nobody trusts. */
  private async isolationToStart(ref: SandboxRef): Promise<Isolation> {
    const record = await readRecord(ref.folder);
    if (!record) throw new SandpiperError('not-found', `The sandbox ${ref.name} no longer exists.`);
    const isolation = await this.isolation(ref.options);
    if ('confine' in isolation) {
      if (!record.isolated) await writeRecord(ref.folder, { ...record, isolated: true });
    } else if (record.isolated) {
      throw new SandpiperError(
        'refused',
        `The sandbox ${ref.name} was made isolated, and now ${isolation.obstacle}. Its files are kept. ${isolation.remedy}`,
      );
    }
    return isolation;
  }
}
