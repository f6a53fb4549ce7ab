// Hosts a machine in a worker of the page. The first message is v86.wasm, and the rest are the service's.
import { Machine, type Activity, type MachineEvent } from '../extension/providers/v86/machine/machine';

/** Bytes are for the service, and the rest for the page. */
export type WorkerMessage = Uint8Array | MachineEvent | { kind: 'activity'; atMs: number; totals: Activity };

function post(message: WorkerMessage, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

/** A timer would wait 4 ms between slices of the processor's time. */
function createScheduler(): (task: () => void) => void {
  const tasks: (() => void)[] = [];
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => tasks.shift()?.();
  return (task) => {
    tasks.push(task);
    port2.postMessage(undefined);
  };
}

onmessage = ({ data: code }: MessageEvent<ArrayBuffer>) => {
  const machine = new Machine({
    send: (message) => post(message, [message.buffer]),
    soon: createScheduler(),
    instantiate: async (imports) =>
      (await WebAssembly.instantiate(code, imports as WebAssembly.Imports)).instance.exports,
    onEvent: post,
  });
  onmessage = ({ data }: MessageEvent<Uint8Array>) => machine.receive(data);
  addEventListener('error', ({ message }) => machine.crash(message));
  addEventListener('unhandledrejection', ({ reason }) => machine.crash(reason));
  setInterval(() => post({ kind: 'activity', atMs: performance.now(), totals: machine.activity }), 1000);
};
