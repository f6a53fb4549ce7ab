// The only file that touches v86, much of it through parts that v86 does not document.
// They were read in the version that package.json pins, and test/unit/providers/v86/ tests each.
import { V86, type V86Options } from 'v86';

export interface Drive {
  readonly bytes: number;
  read(offset: number, length: number): Uint8Array | Promise<Uint8Array>;
  /** A promise makes the guest wait. */
  write(offset: number, bytes: Uint8Array): Promise<void> | undefined;
  flush(): Promise<void>;
}

export interface EmulatorSetup {
  /** Instantiates v86.wasm, and gives its exports. */
  instantiate: (imports: object) => Promise<object>;
  soon: (task: () => void) => void;
  memoryMB: number;
  networkCard: boolean;
  root: Drive;
  disk: Drive;
  /** The processor waits for as long as this holds. */
  isHeldBack: () => boolean;
  onConsole: (byte: number) => void;
  onOutput: (bytes: Uint8Array) => void;
  onFrame: (frame: Uint8Array) => void;
  onEnd: (how: 'halt' | 'reboot' | 'crash', cause?: unknown) => void;
}

/** Kept apart from the setup, so that it can be freed once it is loaded. */
export type Contents = { bios: ArrayBuffer } & (
  { kernel: ArrayBuffer; initrd: ArrayBuffer; cmdline: string } | { memory: ArrayBuffer }
);

interface AtaDevice {
  data: Uint8Array;
  status_reg: number;
  ata_command(command: number): void;
  create_identify_packet(): void;
}

interface Internals {
  bus: {
    register<T>(event: string, listener: (value: T) => void): void;
    send(event: string, value: unknown): void;
  };
  v86: {
    yield(delay: number, tick: number): void;
    yield_callback(tick: number): void;
    unregister_yield(): void;
    cpu: {
      reboot_internal(): void;
      zero_memory: (offset: number, length: number) => void;
      devices: {
        ide: { primary: Record<'master' | 'slave' | 'current_interface', AtaDevice> };
        virtio_net?: { virtio: { queues: { is_configured(): unknown; has_request(): boolean }[] } };
        virtio_console: {
          SendEvent(port: number, event: number, value: number): void;
          virtio: { queues: { has_request(): boolean }[] };
        };
      };
    };
  };
}

const AGENT_PORT = 1;
const AGENT_INPUT_QUEUE = 4;
/** The size of the guest's receive buffers. v86 cuts off what is longer. */
const INPUT_BYTES = 4096;
const EVENT_CONSOLE_PORT = 4;
const FLUSH_COMMANDS = [0xe7, 0xea];
const STATUS_BUSY = 0xd0;
/** Above this, a new emulator's memory has never been written, by the BIOS or by wasm's allocator. */
const TOUCHED_BYTES = 16 << 20;
const HELD_BACK_MS = 5;
/** A drive takes one command at a time. A guest that piles them up would fill the host's memory. */
const MAX_TRANSFERS = 8;

export class Emulator {
  /** Time spent running the processor. */
  busyMs = 0;
  readonly #input: { bytes: Uint8Array; taken: () => void }[] = [];
  readonly #transfers = new Set<Promise<void>>();
  readonly #v86: V86 & Internals;
  #feeding = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** The processor is stopped at first. */
  static async load(setup: EmulatorSetup, from: Contents): Promise<Emulator> {
    const emulator = new Emulator(setup, from);
    await new Promise((resolve) => emulator.#v86.add_listener('emulator-loaded', resolve));
    emulator.#takeOverScheduling();
    emulator.#improveDrives();
    emulator.#connect();
    if ('memory' in from) await emulator.#restore(from.memory);
    return emulator;
  }

  private constructor(
    private readonly setup: EmulatorSetup,
    from: Contents,
  ) {
    const options = {
      wasm_fn: setup.instantiate,
      memory_size: setup.memoryMB * 2 ** 20,
      vga_memory_size: 256 * 1024,
      bios: { buffer: from.bios },
      ...('kernel' in from && {
        bzimage: { buffer: from.kernel },
        initrd: { buffer: from.initrd },
        cmdline: from.cmdline,
      }),
      hda: new DriveAdapter(setup.root, (transfer) => this.#track(transfer)),
      hdb: new DriveAdapter(setup.disk, (transfer) => this.#track(transfer)),
      // Left out, this means an NE2000 card. A type that v86 does not know means none.
      // It is given no relay, so none of v86's own network code runs.
      net_device: { type: setup.networkCard ? 'virtio' : 'none' },
      virtio_console: true,
      disable_keyboard: true,
      disable_mouse: true,
      disable_speaker: true,
    };
    this.#v86 = new V86(options as unknown as V86Options) as V86 & Internals;
  }

  run(): Promise<void> {
    return this.#v86.run();
  }

  /** Returns once the drives have answered too, since a saved machine would wait for them for ever. */
  async stop(): Promise<void> {
    await this.#v86.stop();
    await Promise.all(this.#transfers);
  }

  async save(): Promise<Uint8Array> {
    return new Uint8Array(await this.#v86.save_state());
  }

  /** Returns once the guest has taken it. */
  send(bytes: Uint8Array): Promise<void> {
    return new Promise((taken) => {
      this.#input.push({ bytes, taken });
      this.#feed();
    });
  }

  /** Dropped unless the guest has room for it. */
  sendFrame(frame: Uint8Array): void {
    const queue = this.#v86.v86.cpu.devices.virtio_net?.virtio.queues[0];
    if (queue?.is_configured() && queue.has_request()) this.#v86.bus.send('net0-receive', frame);
  }

  /** v86 drops input that finds no free buffer in the guest, so it is handed over only when there is one. */
  #feed(): void {
    if (this.#feeding) return;
    this.#feeding = true;
    const queue = this.#v86.v86.cpu.devices.virtio_console.virtio.queues[AGENT_INPUT_QUEUE];
    for (let next = this.#input[0]; next && queue?.has_request(); next = this.#input[0]) {
      this.#v86.bus.send(`virtio-console${AGENT_PORT}-input-bytes`, next.bytes.subarray(0, INPUT_BYTES));
      next.bytes = next.bytes.subarray(INPUT_BYTES);
      if (next.bytes.length === 0) this.#input.shift()?.taken();
    }
    this.#feeding = false;
  }

  /** v86's own scheduler spins through the last millisecond of each wait, and in a browser needs a second worker. */
  #takeOverScheduling(): void {
    const { v86 } = this.#v86;
    v86.unregister_yield();
    let latest = 0;
    const runTick = (tick: number) => {
      if (tick !== latest) return;
      if (this.setup.isHeldBack()) return v86.yield(HELD_BACK_MS, tick);
      const began = performance.now();
      try {
        v86.yield_callback(tick);
        this.#feed();
      } catch (error) {
        this.setup.onEnd('crash', error);
      }
      this.busyMs += performance.now() - began;
    };
    v86.yield = (delay, tick) => {
      latest = tick;
      clearTimeout(this.#timer);
      if (delay > 0) this.#timer = setTimeout(() => runTick(tick), Math.ceil(delay));
      else this.setup.soon(() => runTick(tick));
    };
  }

  #improveDrives(): void {
    const channel = this.#v86.v86.cpu.devices.ide.primary;
    channel.master = channel.current_interface = this.#improved(channel.master, this.setup.root);
    channel.slave = this.#improved(channel.slave, this.setup.disk);
  }

  /**
   * v86's drives announce no write cache, so Linux never asks for a flush, and they would ignore it.
   * They also announce no DMA, although they can do it, so every word would cross an I/O port.
   */
  #improved(sealed: AtaDevice, drive: Drive): AtaDevice {
    const original = Object.getPrototypeOf(sealed) as AtaDevice;
    const device = Object.assign(Object.create(original) as AtaDevice, sealed);
    device.create_identify_packet = () => {
      original.create_identify_packet.call(device);
      const words = new DataView(device.data.buffer, device.data.byteOffset);
      const announce = (word: number, bit: number) =>
        words.setUint16(word * 2, words.getUint16(word * 2, true) | (1 << bit), true);
      announce(49, 8); // DMA is supported.
      announce(82, 5); // A write cache is supported,
      announce(85, 5); // and on.
    };
    device.ata_command = (command) => {
      const complete = () => original.ata_command.call(device, command);
      if (!FLUSH_COMMANDS.includes(command)) return complete();
      device.status_reg = STATUS_BUSY;
      this.#track(drive.flush().then(complete));
    };
    return device;
  }

  #connect(): void {
    const { bus, v86 } = this.#v86;
    bus.register('serial0-output-byte', this.setup.onConsole);
    bus.register(`virtio-console${AGENT_PORT}-output-bytes`, this.setup.onOutput);
    bus.register('net0-send', this.setup.onFrame);
    bus.register('cpu-event-halt', () => this.setup.onEnd('halt'));
    v86.cpu.reboot_internal = () => {
      this.setup.onEnd('reboot');
      // Otherwise the guest would run on, and try harsher ways that v86 cannot emulate.
      throw new Error('The guest rebooted.');
    };

    // A port that is announced as a console becomes a tty, which is several times slower than a raw one.
    const ports = v86.cpu.devices.virtio_console;
    const sendEvent = ports.SendEvent.bind(ports);
    ports.SendEvent = (port, event, value) => {
      if (port !== AGENT_PORT || event !== EVENT_CONSOLE_PORT) sendEvent(port, event, value);
    };
  }

  /** v86 would first clear all memory, and so make the host back every page, used or not. */
  async #restore(memory: ArrayBuffer): Promise<void> {
    const { cpu } = this.#v86.v86;
    const clear = cpu.zero_memory;
    cpu.zero_memory = (offset, length) => clear(offset, Math.min(length, TOUCHED_BYTES));
    await this.#v86.restore_state(memory);
    cpu.zero_memory = clear;
  }

  #track(transfer: Promise<void>): void {
    const tracked: Promise<void> = transfer
      .catch((error: unknown) => this.setup.onEnd('crash', error))
      .finally(() => this.#transfers.delete(tracked));
    this.#transfers.add(tracked);
    if (this.#transfers.size > MAX_TRANSFERS) throw new Error('The guest does not wait for its drives.');
  }
}

/** What v86 takes for a disk. Its content is no part of saved memory. */
class DriveAdapter {
  readonly byteLength: number;
  onload?: () => void;

  constructor(
    private readonly drive: Drive,
    private readonly track: (transfer: Promise<void>) => void,
  ) {
    this.byteLength = drive.bytes;
  }

  load(): void {
    this.onload?.();
  }

  get(offset: number, length: number, done: (bytes: Uint8Array) => void): void {
    const answer = this.drive.read(offset, length);
    if (answer instanceof Uint8Array) done(answer);
    else this.track(answer.then(done));
  }

  set(offset: number, bytes: Uint8Array, done: () => void): void {
    const wait = this.drive.write(offset, bytes);
    if (wait) this.track(wait.then(done));
    else done();
  }

  /** With these two, v86 looks for a partition table, to guess a geometry that Linux does not use. */
  get_and_cache(_offset: number, _length: number, done: () => void): void {
    done();
  }

  get_from_cache(): undefined {}

  get_state(): [] {
    return [];
  }

  set_state(): void {}
}
