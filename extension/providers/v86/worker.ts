// Hosts a machine in a worker thread of the service. Its data is v86.wasm, compiled.
import { parentPort, workerData } from 'node:worker_threads';
import { Machine } from './machine/machine';

// Node has it, but its typings come only with the DOM's.
declare const WebAssembly: { instantiate(module: object, imports: object): Promise<{ exports: object }> };

const machine = new Machine({
  send: (message) => parentPort?.postMessage(message, [message.buffer]),
  soon: (task) => setImmediate(task),
  instantiate: async (imports) => (await WebAssembly.instantiate(workerData as object, imports)).exports,
});
parentPort?.on('message', (message: Uint8Array) => machine.receive(message));
