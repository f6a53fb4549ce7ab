// Starts the machine's worker, carries messages between it and the service, and shows what it does.
import { View } from './view';
import type { WorkerMessage } from './worker';

async function download(url: string): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be loaded (${response.status}).`);
  return response.arrayBuffer();
}

async function start(view: View): Promise<void> {
  const editor = acquireVsCodeApi();
  const resources = JSON.parse(document.body.dataset.resources ?? '') as Record<'worker' | 'wasm', string>;
  const [script, wasm] = await Promise.all([download(resources.worker), download(resources.wasm)]);
  // A webview may start a worker only from a blob.
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: 'text/javascript' })));
  worker.onerror = ({ message }) => view.fail(message);
  worker.onmessage = ({ data }: MessageEvent<WorkerMessage>) => {
    if (data instanceof Uint8Array) editor.postMessage(data);
    else view.show(data);
  };
  worker.postMessage(wasm, [wasm]);
  addEventListener('message', ({ data }) => {
    if (data instanceof Uint8Array) worker.postMessage(data);
  });
}

const view = new View(document.body);
start(view).catch((error: unknown) => view.fail(String(error)));
