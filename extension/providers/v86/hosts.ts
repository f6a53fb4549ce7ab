import path from 'node:path';
import type { Duplex } from 'node:stream';
import type { ProviderContext, SandboxRef } from '../../sandbox/provider';

/** Somewhere for one machine to run. */
export interface Host {
  /** Whole messages. Destroying it ends the machine, whose memory is free once it has closed. */
  channel: Duplex;
  /** What has happened, if the channel closes by itself. */
  loss: string;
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
