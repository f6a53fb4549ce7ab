import pLimit, { type LimitFunction } from 'p-limit';
import { diskUse } from '../../sandbox/disk-use';
import { SandpiperError } from '../../sandbox/errors';
import type {
  Checkpoints,
  Checkup,
  Creation,
  Operation,
  Provider,
  ProviderContext,
  ProviderOptions,
  SandboxRef,
  Templates,
  Traits,
} from '../../sandbox/provider';
import type { Tool } from '../../sandbox/tools';
import { cancellationOf } from '../../sandbox/waiting';
import { CheckpointStore, copyMachine } from './checkpoint-store';
import { placeFolder } from './extra-folders';
import { awaitImage, imageStatus, readImage } from './images';
import { Launcher } from './launcher';
import { SandboxFolder, type MachineRecord } from './sandbox-folder';
import { readOptions } from './options';
import type { RunningMachine } from './running-machine';
import { copyTemplate, saveTemplate } from './templates';

const TRAITS: Traits = {
  isolated: true,
  isolation: 'emulated machine, network by permission',
  capabilities: [
    'nativeSyncIn',
    'nativeSyncOut',
    'concurrentSync',
    'watch',
    'streamingOutput',
    'duplexCommands',
    'independentCommands',
    'persistentTerminals',
    'reconnect',
    'pause',
    'checkpoint',
    'templates',
    'ports',
    'network',
    'secrets',
  ],
};

/** What the image that comes with Sandpiper has. */
const GUEST_TOOLS: readonly Tool[] = ['node', 'npm', 'python', 'pip', 'cc', 'make', 'git'];

export function createV86Provider(context: ProviderContext): Provider {
  return new V86Provider(context);
}

class V86Provider implements Provider {
  readonly losesUnflushedWrites = true;
  readonly id = 'v86';
  readonly speed = 'emulated';
  readonly startOptions = ['host'];
  readonly variants = [
    {
      label: 'Linux VM',
      description: 'In the background: it outlives this window',
      options: { host: 'background' },
    },
    {
      label: 'Linux VM in a tab',
      description: "Inside the browser's own sandbox, for as long as its tab is open",
      options: { host: 'webview' },
    },
  ];

  readonly checkpoints: Checkpoints = {
    save: (ref, operation) => this.#inTurn(ref, () => this.#saveCheckpoint(ref, operation)),
    restore: (ref, id, operation) => this.#inTurn(ref, () => this.#restore(ref, id, operation)),
    fork: (ref, source, id, operation) => this.#inTurn(ref, () => this.#fork(ref, source, id, operation)),
    remove: (ref, id) => this.#inTurn(ref, () => new CheckpointStore(ref.folder).remove(id)),
  };

  readonly templates: Templates = {
    save: async (ref, sandbox, folder, operation) => {
      const record = await recordOf(ref);
      await saveTemplate(this.#launcher, { record, sandbox }, folder, operation);
      return { diskGB: record.diskBytes / 2 ** 30, image: readOptions(ref.options).image };
    },
    create: (ref, folder, operation) => this.#inTurn(ref, () => this.#createFrom(ref, folder, operation)),
  };

  readonly #launcher: Launcher;
  /** These two are keyed by the sandbox's folder. */
  readonly #running = new Map<string, RunningMachine>();
  readonly #turns = new Map<string, { lock: LimitFunction; users: number }>();
  /** Kept with its snapshot even when no sandbox needs it, so that the next boot is fast. */
  #latestImage: string | undefined;

  constructor(context: ProviderContext) {
    this.#launcher = new Launcher(context);
  }

  resolveOptions = readOptions;

  async traits(options: ProviderOptions): Promise<Traits> {
    if (readOptions(options).relayUrl === '') return TRAITS;
    return { ...TRAITS, isolation: 'emulated machine whose relay bypasses the network list' };
  }

  async examine(options: ProviderOptions): Promise<Checkup> {
    const { image } = readOptions(options);
    const status = await imageStatus(this.#launcher.imageSource(image));
    if (status.state === 'unusable') return { problem: status.problem };
    const tools = image ? undefined : GUEST_TOOLS;
    if (status.state === 'ready') return { tools };
    return {
      tools,
      notes: [`A boot will wait for the Linux image, which is being built ${status.progress}.`],
    };
  }

  create(ref: SandboxRef, operation: Creation): Promise<string> {
    return this.#inTurn(ref, async () => {
      const { image, memoryMB, diskGB, relayUrl } = readOptions(ref.options);
      const folder = await emptyFolder(ref);
      const { id: imageId } = await awaitImage(this.#launcher.imageSource(image), operation);
      this.#latestImage = imageId;
      await folder.write({
        identity: ref.identity,
        imageId,
        memoryMB,
        networkCard: relayUrl !== '',
        diskBytes: diskGB * 2 ** 30,
        formatted: false,
      });
      await this.#start(ref, operation);
      return ref.identity;
    });
  }

  async find(ref: SandboxRef): ReturnType<Provider['find']> {
    const folder = new SandboxFolder(ref.folder);
    const record = await folder.read();
    if (!record) {
      if (!(await folder.hasDisk())) return [];
      throw new SandpiperError(
        'damaged',
        `${ref.folder} holds a disk, but its machine.json is missing. Put that back, or move the disk away.`,
      );
    }
    const state = this.#live(ref) ? 'running' : (await folder.hasMemory()) ? 'paused' : 'stopped';
    return [{ id: record.identity, identity: record.identity, state }];
  }

  async connect(ref: SandboxRef, { signal }: Operation): ReturnType<Provider['connect']> {
    const sandbox = await this.#mustRun(ref).connect(signal);
    if (readOptions(ref.options).relayUrl === '') return sandbox;
    return Object.assign(sandbox, { networkBypass: 'What went through its relay was not seen.' });
  }

  start(ref: SandboxRef, operation: Operation): Promise<void> {
    return this.#inTurn(ref, () => this.#start(ref, operation));
  }

  pause(ref: SandboxRef, { signal, progress }: Operation): Promise<void> {
    return this.#inTurn(ref, async () => {
      const folder = new SandboxFolder(ref.folder);
      if (await folder.hasMemory()) return;
      progress("Saving the machine's memory");
      await this.#mustRun(ref).pause(folder.memory, signal);
    });
  }

  stop(ref: SandboxRef): Promise<void> {
    return this.#inTurn(ref, async () => {
      await this.#live(ref)?.stop();
      await this.#running.get(ref.folder)?.machine.gone;
    });
  }

  destroy(ref: SandboxRef): Promise<void> {
    return this.#inTurn(ref, async () => {
      const folder = new SandboxFolder(ref.folder);
      if ((await folder.read())?.identity !== (ref.id ?? ref.identity)) return;
      const reason = new SandpiperError('unavailable', 'The sandbox was destroyed.');
      await this.#running.get(ref.folder)?.machine.end(reason);
      await folder.remove();
    });
  }

  placeFolder: Provider['placeFolder'] = (_ref, ...rest) => placeFolder(...rest);

  diskUse = (ref: SandboxRef) => diskUse(ref.folder);

  release(remaining: readonly SandboxRef[], { spares = false } = {}): Promise<void> {
    return this.#launcher.images.prune(async () => {
      const installed = await readImage(this.#launcher.imageSource('')).catch(() => undefined);
      const folders = [
        ...remaining.map(({ folder }) => folder),
        ...this.#turns.keys(),
        ...this.#running.keys(),
      ];
      const records = await Promise.all(folders.map((folder) => new SandboxFolder(folder).read()));
      return [
        ...(spares ? [] : [installed?.id, this.#latestImage]),
        ...records.map((record) => record?.imageId),
      ];
    });
  }

  async #start(ref: SandboxRef, operation: Creation): Promise<void> {
    if (this.#live(ref)) return;
    if (operation.signal.aborted) throw cancellationOf(operation.signal);
    await this.#running.get(ref.folder)?.machine.gone;
    const running = await this.#launcher.launch(ref, await recordOf(ref), operation);
    this.#running.set(ref.folder, running);
    void running.machine.gone.finally(() => this.#running.delete(ref.folder));
  }

  async #saveCheckpoint(ref: SandboxRef, { signal, progress }: Operation): Promise<string> {
    const folder = new SandboxFolder(ref.folder);
    const running = (await folder.hasMemory()) ? undefined : this.#mustRun(ref);
    progress('Saving the checkpoint');
    if (!running) await folder.settle();
    return new CheckpointStore(ref.folder).add(signal, (copy) =>
      running ? running.copyTo(copy, folder.disk, signal) : copyMachine(folder, copy, signal),
    );
  }

  /** Leaves it paused. */
  async #restore(ref: SandboxRef, id: string, { signal, progress, log }: Operation): Promise<string> {
    const folder = new SandboxFolder(ref.folder);
    const store = new CheckpointStore(ref.folder);
    progress('Restoring the checkpoint');
    const files = await store.open(id, await recordOf(ref));
    await folder.settle();
    await store.stage(files, signal);
    await this.#running
      .get(ref.folder)
      ?.machine.end(new SandpiperError('unavailable', 'The machine was rolled back.'));
    await folder.settle();
    log('Rolled back to a checkpoint.');
    return ref.identity;
  }

  async #fork(ref: SandboxRef, source: SandboxRef, id: string, operation: Operation): Promise<string> {
    const folder = await emptyFolder(ref);
    const record = await recordOf(source);
    operation.progress('Copying the machine');
    const files = await new CheckpointStore(source.folder).open(id, record);
    await folder.write({ ...record, identity: ref.identity });
    await new CheckpointStore(ref.folder).stage(files, operation.signal);
    await this.#start(ref, operation);
    return ref.identity;
  }

  async #createFrom(ref: SandboxRef, template: string, operation: Operation): Promise<string> {
    const { memoryMB, relayUrl } = readOptions(ref.options);
    const model = { identity: ref.identity, memoryMB, networkCard: relayUrl !== '' };
    operation.progress('Copying the template');
    await copyTemplate(template, await emptyFolder(ref), model, operation.signal);
    await this.#start(ref, operation);
    return ref.identity;
  }

  #live(ref: SandboxRef): RunningMachine | undefined {
    const running = this.#running.get(ref.folder);
    return running?.machine.ended.aborted ? undefined : running;
  }

  #mustRun(ref: SandboxRef): RunningMachine {
    const running = this.#live(ref);
    if (!running) throw new SandpiperError('unavailable', `${ref.name} is not running. Start it first.`);
    return running;
  }

  /** One change to a sandbox at a time, so that two starts give one machine. */
  #inTurn<T>({ folder }: SandboxRef, change: () => Promise<T>): Promise<T> {
    const turn = this.#turns.get(folder) ?? { lock: pLimit(1), users: 0 };
    this.#turns.set(folder, turn);
    turn.users++;
    return turn.lock(change).finally(() => --turn.users === 0 && this.#turns.delete(folder));
  }
}

async function emptyFolder(ref: SandboxRef): Promise<SandboxFolder> {
  const folder = new SandboxFolder(ref.folder);
  if ((await folder.read()) || (await folder.hasDisk())) {
    throw new SandpiperError('refused', `${ref.folder} already holds a machine.`);
  }
  return folder;
}

async function recordOf(ref: SandboxRef): Promise<MachineRecord> {
  const record = await new SandboxFolder(ref.folder).read();
  if (record?.identity === ref.identity) return record;
  throw new SandpiperError('not-found', `The machine of ${ref.name} is no longer in ${ref.folder}.`);
}
