import type { Duplex } from 'node:stream';

/**
 * A webview that a window shows on a provider's behalf. Files are absolute paths on this computer.
 *
 * The page finds the URLs of `resources`, under the same keys, as JSON in `document.body.dataset.resources`.
 * It may fetch them, compile WebAssembly and start blob workers. It speaks first. Each `Uint8Array` that it
 * posts arrives whole on the channel, and the other way round.
 */
export interface PageRequest {
  /** Of the sandbox that lives in the page, which is paused before a reload that we cause. */
  identity: string;
  title: string;
  script: string;
  style: string;
  resources: Record<string, string>;
}

/** A stream of whole `Uint8Array` messages. It closes with the page, and destroying it closes the page. */
export type PageChannel = Duplex;
