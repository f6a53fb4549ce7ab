import { rm } from 'node:fs/promises';
import path from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import * as z from 'zod';
import { findProgram } from '../../host/programs';
import type { Capability } from '../../sandbox/capabilities';
import { SandpiperError } from '../../sandbox/errors';
import { parseOptions } from '../../sandbox/options';
import type {
  Candidate,
  Checkup,
  Operation,
  Provider,
  ProviderContext,
  ProviderOptions,
  Sandbox,
  SandboxRef,
  Traits,
  Variant,
} from '../../sandbox/provider';
import { readStored, writeStored } from '../../sandbox/stored';
import { toolsAmong } from '../../sandbox/tools';
import { AgentProcess } from './agent-process';
import { type Isolation, probeIsolation } from './bubblewrap';
import { foldersOf, removeTree } from './folders';
import { prepareLaunch } from './launch';
import { homeTemplates } from './templates';

const Options = z.strictObject({ isolate: z.boolean().default(true) });

export const RECORD = { version: 1, schema: z.object({ identity: z.string(), isolated: z.boolean() }) };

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

export function createLocalProvider(context: ProviderContext): Provider {
  return new LocalProvider(context);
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
  readonly templates = homeTemplates(this);
  private readonly slots = new Map<string, Slot>();
  private probe: Promise<Isolation> | undefined;

  constructor(private readonly context: ProviderContext) {}

  resolveOptions(given: ProviderOptions): z.infer<typeof Options> {
    return parseOptions(this.id, Options, given);
  }

  async traits(options: ProviderOptions): Promise<Traits> {
    const isolation = await this.isolation(options);
    return 'program' in isolation
      ? {
          isolated: true,
          isolation: 'bubblewrap, with network by permission',
          capabilities: [...CAPABILITIES, 'network'],
        }
      : { isolated: false, isolation: isolation.obstacle, capabilities: CAPABILITIES };
  }

  async examine(options: ProviderOptions): Promise<Checkup> {
    const { PATH } = this.context.environment();
    const tools = toolsAmong((name) => findProgram(name, PATH) !== undefined);
    const isolation = await this.isolation(options);
    if ('program' in isolation || !this.resolveOptions(options).isolate) return { tools };
    const summary = `It would not be isolated: ${isolation.obstacle}.`;
    return { tools, problem: { summary, remedy: 'Get bubblewrap working.' } };
  }

  async create(ref: SandboxRef, operation: Operation): Promise<string> {
    operation.signal.throwIfAborted();
    if (!(await readRecord(ref))) await writeRecord(ref, false);
    await this.start(ref, operation);
    return ref.identity;
  }

  async find(ref: SandboxRef): Promise<Candidate[]> {
    const record = await readRecord(ref);
    if (!record) return [];
    const state = this.slots.get(ref.folder)?.agent?.running ? 'running' : 'stopped';
    return [{ id: record.identity, identity: record.identity, state }];
  }

  async connect(ref: SandboxRef): Promise<Sandbox> {
    return this.inTurn(ref, async ({ agent }) => {
      if (agent?.running) {
        const sandbox = await agent.connect();
        // Without isolation, the sandbox's loopback is this computer's own.
        return agent.isolated ? sandbox : { ...sandbox, listen: undefined };
      }
      throw new SandpiperError('unavailable', `The sandbox ${ref.name} is not running. Start it first.`);
    });
  }

  async start(ref: SandboxRef, operation: Operation): Promise<void> {
    await this.inTurn(ref, async (slot) => {
      if (slot.agent?.running) return;
      await slot.agent?.gone;
      operation.progress('Starting the local sandbox');
      const launch = await prepareLaunch(this.context, ref, await this.isolationToStart(ref), operation);
      operation.signal.throwIfAborted();
      slot.agent = new AgentProcess(launch, operation.log);
      // Only an answer proves that it runs.
      await (await slot.agent.connect()).close();
    });
  }

  async stop(ref: SandboxRef): Promise<void> {
    await this.inTurn(ref, async ({ agent }) => agent?.stop());
  }

  async destroy(ref: SandboxRef): Promise<void> {
    await this.inTurn(ref, async ({ agent }) => {
      const record = await readRecord(ref);
      if (record && record.identity !== (ref.id ?? ref.identity)) return;
      await agent?.stop();
      await removeTree(foldersOf(ref).all);
      // Last, so that a removal that fails half way is found and finished.
      await rm(recordFile(ref), { force: true });
    });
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

  /** A failed probe is repeated, but not while that could label a running sandbox as what it is not. */
  private async isolation(options: ProviderOptions): Promise<Isolation> {
    if (!this.resolveOptions(options).isolate) return { obstacle: 'isolation is turned off' };
    const known = await this.probe;
    const exposed = [...this.slots.values()].some(({ agent }) => agent?.running && !agent.isolated);
    if (known && ('program' in known || exposed)) return known;
    return (this.probe = probeIsolation(this.context.environment().PATH));
  }

  /** Once isolated, always isolated: its files may have been written by code that nobody trusts. */
  private async isolationToStart(ref: SandboxRef): Promise<Isolation> {
    const record = await readRecord(ref);
    if (!record) throw new SandpiperError('not-found', `The sandbox ${ref.name} no longer exists.`);
    const isolation = await this.isolation(ref.options);
    if ('program' in isolation) {
      if (!record.isolated) await writeRecord(ref, true);
    } else if (record.isolated) {
      throw new SandpiperError(
        'refused',
        `The sandbox ${ref.name} was made isolated, and now ${isolation.obstacle}. Its files are kept. Get bubblewrap working, then start it again.`,
      );
    }
    return isolation;
  }
}

function recordFile(ref: SandboxRef): string {
  return path.join(ref.folder, 'local.json');
}

function readRecord(ref: SandboxRef) {
  return readStored(recordFile(ref), RECORD);
}

function writeRecord(ref: SandboxRef, isolated: boolean): Promise<void> {
  return writeStored(recordFile(ref), RECORD, { identity: ref.identity, isolated });
}
