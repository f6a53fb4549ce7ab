// Hosts a machine in a worker thread of the service. Its data is the path of v86.wasm.
import { readFile } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { Machine } from './machine/machine';

// Node has it, but its typings come only with the DOM's.
declare const WebAssembly: {
  instantiate(code: Uint8Array, imports: object): Promise<{ instance: { exports: object } }>;
};

// v86 turns guest code into hundreds of short-lived WebAssembly modules. With V8's baseline compiler alone, the
// guest runs about three times as fast as with either kind of tiering. This holds for the whole process.
setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');

const machine = new Machine({
  send: (message) => parentPort?.postMessage(message, [message.buffer]),
  soon: (task) => setImmediate(task),
  instantiate: async (imports) =>
    (await WebAssembly.instantiate(await readFile(workerData as string), imports)).instance.exports,
});
parentPort?.on('message', (message: Uint8Array) => machine.receive(message));
