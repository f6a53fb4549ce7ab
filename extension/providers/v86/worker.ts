// Hosts a machine in a worker thread of the service. Its data is the path of v86.wasm.
import { readFile } from 'node:fs/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { Machine } from './machine/machine';

// Node has it, but its typings come only with the DOM's.
declare const WebAssembly: {
  instantiate(code: Uint8Array, imports: object): Promise<{ instance: { exports: object } }>;
};

const machine = new Machine({
  send: (message) => parentPort?.postMessage(message, [message.buffer]),
  soon: (task) => setImmediate(task),
  instantiate: async (imports) =>
    (await WebAssembly.instantiate(await readFile(workerData as string), imports)).instance.exports,
});
parentPort?.on('message', (message: Uint8Array) => machine.receive(message));
