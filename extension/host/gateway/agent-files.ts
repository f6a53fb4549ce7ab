// The agents that come with Sandpiper, which the guest image's build puts beside the image.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { readStored } from '../../sandbox/stored';

/** With shell patterns for what `uname -m` says there. */
export const PROCESSORS = { ia32: 'i686', x64: 'x86_64', arm64: 'aarch64|arm64' };

export const NOT_BUILT =
  'This copy of Sandpiper has no agent to upload yet: it is built with the guest image ("npm run build").';

const MANIFEST = {
  version: 1,
  schema: z.object({ files: z.record(z.string(), z.object({ sha256: z.string() })) }),
};

export interface AgentFile {
  processor: string;
  bytes: Buffer;
  sha256: string;
}

/** Those that are there and whole. `installation` is a `dist` folder. */
export async function readAgents(installation: string): Promise<AgentFile[]> {
  const folder = path.join(installation, 'guest');
  const manifest = await readStored(path.join(folder, 'manifest.json'), MANIFEST).catch(() => undefined);
  const read = async (processor: string) => {
    const name = `agent-${processor}`;
    const bytes = await readFile(path.join(folder, name)).catch(() => Buffer.alloc(0));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    return sha256 === manifest?.files[name]?.sha256 ? [{ processor, bytes, sha256 }] : [];
  };
  return (await Promise.all(Object.keys(PROCESSORS).map(read))).flat();
}
