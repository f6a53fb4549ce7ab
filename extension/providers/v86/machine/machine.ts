import { Emulator, type EmulatorSetup } from './emulator';
import { concatenate, Outbox } from './outbox';
import { Peer, type Wire } from './peer';
import {
  DRIVE_BYTES,
  FRAME_BYTES,
  LINE_LENGTH,
  MACHINE_CALLS,
  PART_BYTES,
  SERVICE_CALLS,
  type Plan,
  type Source,
} from './protocol';
import { RelayedDrive } from './relayed-drive';

/** The guest waits while this much is on its way to the service, so a flood cannot fill the host's memory. */
const MAX_BACKLOG = 4 << 20;
/** Only a guest that abuses its port gets this far past that within one slice of time. */
const FATAL_BACKLOG = 64 << 20;
/** Parts of a file that are on their way at once. */
const PARTS_IN_FLIGHT = 4;

export type MachineEvent =
  | { kind: 'loading'; name: string; memoryMB: number; networkCard: boolean }
  | { kind: 'state'; state: 'running' | 'saving' | 'stopping' }
  | { kind: 'log'; lines: string[] };

/** Totals since the start. */
export interface Activity {
  busyMs: number;
  diskBytes: number;
  linkBytes: number;
}

export interface MachineHost extends Wire {
  instantiate: EmulatorSetup['instantiate'];
  onEvent?: (event: MachineEvent) => void;
}

/** One run of one machine. It owns no file: the service answers its reads and takes its writes. */
export class Machine {
  readonly #peer: Peer<typeof MACHINE_CALLS, typeof SERVICE_CALLS>;
  readonly #output = new Outbox<Uint8Array>((batch) => this.#peer.call('output', concatenate(batch)));
  readonly #frames = new Outbox<Uint8Array>((frames) => this.#peer.call('frames', frames));
  readonly #log = new Outbox<string>((lines) => {
    this.host.onEvent?.({ kind: 'log', lines });
    return this.#peer.call('log', lines);
  });
  readonly #disk = new RelayedDrive(DRIVE_BYTES, {
    read: (offset, length) => this.#peer.call('read', { source: 'disk', offset, length }),
    write: (writes) => this.#peer.call('write', writes),
    flush: () => this.#peer.call('flush'),
  });
  #linkBytes = 0;
  #root: RelayedDrive | undefined;
  #loaded: Emulator | undefined;
  #line: number[] = [];
  #ended = false;

  constructor(private readonly host: MachineHost) {
    this.#peer = new Peer(
      host,
      { ours: MACHINE_CALLS, theirs: SERVICE_CALLS },
      {
        load: (plan) => this.#load(plan),
        run: () => {
          host.onEvent?.({ kind: 'state', state: 'running' });
          return this.#emulator.run();
        },
        freeze: async () => {
          host.onEvent?.({ kind: 'state', state: 'stopping' });
          await this.#emulator.stop();
          await this.#disk.flush();
        },
        save: () => this.#save(),
        input: (bytes) => {
          this.#linkBytes += bytes.length;
          return this.#emulator.send(bytes);
        },
        frames: (frames) => frames.forEach((frame) => this.#emulator.sendFrame(frame)),
        note: (line) => host.onEvent?.({ kind: 'log', lines: [line] }),
      },
      (error) => this.crash(error),
    );
    void this.#peer.call('ready');
  }

  get activity(): Activity {
    return {
      busyMs: this.#loaded?.busyMs ?? 0,
      diskBytes: this.#disk.traffic.read + this.#disk.traffic.written + (this.#root?.traffic.read ?? 0),
      linkBytes: this.#linkBytes,
    };
  }

  receive(message: Uint8Array): void {
    this.#peer.receive(message);
  }

  /** For errors that only the host can catch. */
  crash(error: unknown): void {
    this.#end('crash', error);
  }

  get #emulator(): Emulator {
    if (!this.#loaded) throw new Error('The machine is not loaded.');
    return this.#loaded;
  }

  async #load({ name, memoryMB, networkCard, biosBytes, rootBytes, from }: Plan): Promise<void> {
    this.host.onEvent?.({ kind: 'loading', name, memoryMB, networkCard });
    this.#root = new RelayedDrive(rootBytes, {
      read: (offset, length) => this.#peer.call('read', { source: 'root', offset, length }),
      // Sandboxes share the image, so what a guest writes to it goes nowhere.
      write: async () => {},
      flush: async () => {},
    });
    const bios = await this.#fetch('bios', biosBytes);
    const contents =
      from.kind === 'memory'
        ? { memory: await this.#fetch('memory', from.bytes) }
        : {
            kernel: await this.#fetch('kernel', from.kernelBytes),
            initrd: await this.#fetch('initrd', from.initrdBytes),
            cmdline: from.cmdline,
          };
    this.#loaded = await Emulator.load(this.#setup(memoryMB, networkCard, this.#root), { bios, ...contents });
  }

  #setup(memoryMB: number, networkCard: boolean, root: RelayedDrive): EmulatorSetup {
    return {
      instantiate: this.host.instantiate,
      soon: this.host.soon,
      memoryMB,
      networkCard,
      root,
      disk: this.#disk,
      isHeldBack: () => this.#ended || this.#output.backlog + this.#log.backlog > MAX_BACKLOG,
      onConsole: (byte) => this.#onConsole(byte),
      onOutput: (bytes) => {
        if (this.#output.backlog + bytes.length > FATAL_BACKLOG)
          throw new Error('The guest floods its port.');
        this.#linkBytes += bytes.length;
        this.#output.push(bytes, bytes.length);
      },
      onFrame: (frame) => {
        if (frame.length > 0 && frame.length <= FRAME_BYTES && this.#frames.backlog < PART_BYTES)
          this.#frames.push(frame, frame.length);
      },
      onEnd: (how, cause) => this.#end(how, cause),
    };
  }

  async #fetch(source: Source, bytes: number): Promise<ArrayBuffer> {
    const whole = new Uint8Array(bytes);
    await inParts(bytes, async (offset, length) => {
      whole.set(await this.#peer.call('read', { source, offset, length }), offset);
    });
    return whole.buffer;
  }

  async #save(): Promise<void> {
    this.host.onEvent?.({ kind: 'state', state: 'saving' });
    const memory = await this.#emulator.save();
    await inParts(memory.length, (offset, length) =>
      this.#peer.call('memory', memory.subarray(offset, offset + length)),
    );
  }

  #onConsole(byte: number): void {
    if (byte === 0x0d) return;
    if (byte !== 0x0a && this.#line.push(byte) < LINE_LENGTH) return;
    const line = new TextDecoder().decode(new Uint8Array(this.#line));
    this.#line = [];
    if (line !== '') this.#log.push(line, line.length);
  }

  #end(how: 'halt' | 'reboot' | 'crash', cause: unknown = ''): void {
    if (this.#ended) return;
    this.#ended = true;
    const detail = (cause instanceof Error ? cause.message : String(cause)).slice(0, LINE_LENGTH);
    this.#log.sendAll();
    this.#output.sendAll();
    void this.#disk.flush().then(() => this.#peer.call('ended', { how, detail }));
  }
}

/** Starts on the parts in order, a few at a time. */
async function inParts(
  bytes: number,
  move: (offset: number, length: number) => Promise<void>,
): Promise<void> {
  let next = 0;
  const work = async () => {
    while (next < bytes) {
      const offset = next;
      next += PART_BYTES;
      await move(offset, Math.min(PART_BYTES, bytes - offset));
    }
  };
  await Promise.all(Array.from({ length: PARTS_IN_FLIGHT }, work));
}
