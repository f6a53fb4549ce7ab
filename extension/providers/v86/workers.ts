import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Duplex } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import type { Host } from './hosts';

// Node has it, but its typings come only with the DOM's.
declare const WebAssembly: { Module: new (code: Uint8Array) => object };

/** Starts the threads that run machines in the background. */
export class Workers {
  /** Shared, so that each machine finds the emulator as well optimized as the last one left it. */
  #emulator: object | undefined;

  constructor(private readonly bundles: string) {}

  start(): Host {
    const worker = new Worker(path.join(this.bundles, 'v86-worker.js'), {
      workerData: (this.#emulator ??= this.#compile()),
      env: {},
    });
    const channel = new Duplex({
      objectMode: true,
      read() {},
      write(message: Uint8Array<ArrayBuffer>, _encoding, done) {
        worker.postMessage(message, [message.buffer]);
        done();
      },
      destroy(error, done) {
        void worker.terminate().then(() => done(error));
      },
    });
    worker.on('message', (message) => channel.push(message));
    worker.on('error', (error) => channel.destroy(error));
    worker.on('exit', () => channel.destroy());
    return { channel, loss: 'its emulator crashed' };
  }

  /**
   * v86 turns guest code into hundreds of short-lived modules. They run best from V8's baseline compiler alone,
   * which then works on another thread. These flags hold for every later module of the process, so the emulator
   * itself, which is worth optimizing, comes first.
   */
  #compile(): object {
    const emulator = new WebAssembly.Module(readFileSync(path.join(this.bundles, 'v86.wasm')));
    setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up --no-wasm-lazy-compilation');
    return emulator;
  }
}
