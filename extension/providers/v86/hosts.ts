import path from 'node:path';
import { Duplex } from 'node:stream';
import { Worker } from 'node:worker_threads';
import type { ProviderContext, SandboxRef } from '../../sandbox/provider';

/** Somewhere for one machine to run. */
export interface Host {
  /** Whole messages. Destroying it ends the machine, whose memory is free once it has closed. */
  channel: Duplex;
  /** What has happened, if the channel closes by itself. */
  loss: string;
}

export function startWorker(bundles: string): Host {
  const worker = new Worker(path.join(bundles, 'v86-worker.js'), {
    workerData: path.join(bundles, 'v86.wasm'),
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

/** Undefined when no window is connected. */
export async function openPage(
  context: ProviderContext,
  { identity, name }: SandboxRef,
): Promise<Host | undefined> {
  const bundled = (file: string) => path.join(context.bundles, file);
  const channel = await context.openPage({
    identity,
    title: `${name} (Linux VM)`,
    script: bundled('webview/page.js'),
    style: bundled('webview/page.css'),
    resources: { worker: bundled('webview/worker.js'), wasm: bundled('v86.wasm') },
  });
  return channel && { channel, loss: 'its tab was closed' };
}
