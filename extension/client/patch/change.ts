import type { EntryKind } from '../../sandbox/sync';

export interface FileVersion {
  kind: EntryKind;
  /** A link's target, and nothing for a folder or for what is absent. */
  content: Uint8Array;
}

export interface FileChange {
  path: string;
  before: FileVersion;
  after: FileVersion;
}

/** One character for each byte, so that no encoding is lost on the way. */
export function bytesOf({ content }: FileVersion): string {
  return Buffer.from(content.buffer, content.byteOffset, content.length).toString('latin1');
}
