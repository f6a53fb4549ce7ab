import { EventEmitter, once } from 'node:events';
import path from 'node:path';
import { Duplex } from 'node:stream';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { printable } from '../../sandbox/text';
import { untilCancelled, within } from '../../sandbox/waiting';
import { readAt, storageError, withFile } from './file-io';
import type { Host } from './hosts';
import type { Image } from './images';
import { concatenate, Outbox } from './machine/outbox';
import { Peer } from './machine/peer';
import { MACHINE_CALLS, PART_BYTES, SERVICE_CALLS, type Source } from './machine/protocol';
import type { Store } from './machine/relayed-drive';
import { Relay } from './relay';
import type { Append, Extent, Model } from './saved-memory';

const AGENT_WAITING = 'sandpiper-agent: waiting';
const FATAL_LINE = /^(?:\[[\d. ]+\] )?(Kernel panic - not syncing.*|sandpiper-agent: fatal.*)/;
const HOST_START_MS = 120_000;

const ENDINGS = {
  halt: 'Linux was shut down inside it',
  reboot: 'Linux was told to reboot',
  crash: 'its emulator crashed',
};

export interface MachineSetup {
  host: Host;
  image: Image;
  model: Model;
  /** Without it, Linux boots. */
  memory?: Extent;
  /** Released when the machine ends. */
  disk: Store & { release(): Promise<void> };
  log: (line: string) => void;
}

function stoppedBecause(why: string, cause?: unknown): SandpiperError {
  const message = `The machine stopped because ${printable(why)}. Its files are kept, except what a running program wrote in the last few seconds. Start it again to go on.`;
  return new SandpiperError('unavailable', message, { cause });
}

/** The service's end of one run of a machine, in either host. */
export class RemoteMachine {
  /** Settles once it has ended, its host is gone and its disk is closed. */
  readonly gone: Promise<void>;
  readonly #ending = new AbortController();
  readonly #events = new EventEmitter();
  readonly #ready = once(this.#events, 'ready');
  readonly #peer: Peer<typeof SERVICE_CALLS, typeof MACHINE_CALLS>;
  readonly #input = new Outbox<Uint8Array>((batch) => this.#peer.call('input', concatenate(batch)));
  readonly #frames = new Outbox<Uint8Array>((frames) => this.#peer.call('frames', frames));
  #relay: Relay | undefined;
  #link: Duplex | undefined;
  #append: Append | undefined;

  constructor(private readonly setup: MachineSetup) {
    const { channel, loss } = setup.host;
    const { disk } = setup;
    this.#peer = new Peer(
      { send: (message) => channel.write(message), soon: (task) => setImmediate(task) },
      { ours: SERVICE_CALLS, theirs: MACHINE_CALLS },
      {
        ready: () => {
          if (!this.#events.emit('ready')) throw stoppedBecause('its tab was reloaded');
        },
        read: ({ source, offset, length }) => this.#read(source, offset, length),
        write: (writes) => disk.write(writes),
        flush: () => disk.flush(),
        output: (bytes) => void this.#link?.push(bytes),
        log: (lines) => lines.forEach((line) => this.#onConsole(line)),
        frames: (frames) => frames.forEach((frame) => this.#relay?.send(frame)),
        memory: (part) => this.#append?.(part),
        ended: ({ how, detail }) => {
          throw stoppedBecause(detail === '' ? ENDINGS[how] : `${ENDINGS[how]} (${detail})`);
        },
      },
      (error) =>
        void this.end(error instanceof SandpiperError ? error : stoppedBecause(messageOf(error), error)),
    );
    const closed = new Promise((resolve) =>
      channel.closed ? resolve(undefined) : channel.once('close', resolve),
    );
    channel.on('data', (message: Uint8Array) => this.#peer.receive(message));
    channel.on('error', (error) => void this.end(stoppedBecause(`${loss} (${error.message})`, error)));
    channel.on('end', () => channel.destroy());
    this.gone = closed.then(() => {
      void this.end(stoppedBecause(loss));
      return disk.release();
    });
  }

  /** Aborts with a `SandpiperError` that says why. */
  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  /** Leaves the processor stopped. */
  async load(name: string): Promise<void> {
    const { image, memory, model } = this.setup;
    const { bios, kernel, initrd, root } = image.files;
    await within(
      HOST_START_MS,
      untilCancelled(this.#ready, this.ended),
      'The emulator did not start. If it has a tab, keep that in view and try again.',
    );
    await this.#peer.call('load', {
      name,
      memoryMB: model.memoryMB,
      networkCard: model.networkCard,
      biosBytes: bios.size,
      rootBytes: root.size,
      from: memory
        ? { kind: 'memory', bytes: memory.bytes }
        : { kind: 'kernel', kernelBytes: kernel.size, initrdBytes: initrd.size, cmdline: image.cmdline },
    });
  }

  run(): Promise<void> {
    return this.#peer.call('run');
  }

  /** Runs a machine that was loaded from its kernel, until its agent waits for a first word. */
  async boot(): Promise<void> {
    await Promise.all([untilCancelled(once(this.#events, 'waiting'), this.ended), this.run()]);
  }

  freeze(): Promise<void> {
    return this.#peer.call('freeze');
  }

  /** Leaves it frozen. A failure of `append` is thrown, and does not end the machine. */
  async save(append: Append): Promise<void> {
    await this.freeze();
    const failures: unknown[] = [];
    this.#append = (part) => append(part).catch((error: unknown) => void failures.push(error));
    await this.#peer.call('save').finally(() => (this.#append = undefined));
    if (failures.length > 0) throw failures[0];
  }

  /** Joins a loaded machine's network card to a relay, until the machine ends. */
  plugIn(url: string, log: (line: string) => void): void {
    this.ended.throwIfAborted();
    const receive = (frame: Uint8Array) => {
      if (frame.length > 0 && this.#frames.backlog < PART_BYTES) this.#frames.push(frame, frame.length);
    };
    this.#relay = new Relay(url, receive, log);
  }

  /** Shows a line on the machine's page. */
  note(line: string): void {
    this.#peer.call('note', line).catch(() => {});
  }

  /** A new byte stream to the guest's agent. The one before it must have closed. */
  openLink(): Duplex {
    this.ended.throwIfAborted();
    const link = new Duplex({
      read() {},
      write: (bytes: Buffer, _encoding, done) => {
        this.#input.push(bytes, bytes.length);
        if (this.#input.backlog < PART_BYTES) done();
        else void this.#input.drain().then(() => done());
      },
      destroy: (error, done) => {
        this.#link = undefined;
        // Links share one port, and nothing can find the next frame in a stream that broke off.
        if (error)
          void this.end(error instanceof SandpiperError ? error : stoppedBecause(error.message, error));
        done(error);
      },
    });
    return (this.#link = link);
  }

  /** Like pulling the plug. The first reason stands. */
  end(reason: SandpiperError): Promise<void> {
    if (!this.ended.aborted) {
      this.#ending.abort(reason);
      this.#peer.close(reason);
      this.#link?.destroy(reason);
      this.#relay?.close();
      this.setup.host.channel.destroy();
    }
    return this.gone;
  }

  async #read(source: Source, offset: number, length: number): Promise<Uint8Array> {
    const { disk, image, memory } = this.setup;
    if (source === 'disk') return disk.read(offset, length);
    const extent =
      source === 'memory' ? memory : { file: path.join(image.folder, image.files[source].name), start: 0 };
    if (!extent) throw new Error('it asked for memory that was never saved');
    return withFile(extent.file, 'r', (file) => readAt(file, extent.start + offset, length)).catch(
      (error: unknown) => {
        throw storageError(error, extent.file);
      },
    );
  }

  #onConsole(line: string): void {
    this.setup.log(printable(line));
    if (line === AGENT_WAITING) this.#events.emit('waiting');
    const fatal = FATAL_LINE.exec(line)?.[1];
    if (fatal) throw stoppedBecause(`Linux crashed inside it (${fatal})`);
  }
}
