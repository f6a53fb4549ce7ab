// The static programs that are uploaded to sandboxes, which the guest image's build puts beside the image.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { readStored } from '../sandbox/stored';

type UploadedProgram = 'agent' | 'tracer';

/** With shell patterns for what `uname -m` says there. */
export const PROCESSORS = { ia32: 'i686', x64: 'x86_64', arm64: 'aarch64|arm64' };

const MANIFEST = {
  version: 1,
  schema: z.object({ files: z.record(z.string(), z.object({ sha256: z.string() })) }),
};

export interface ProgramBuild {
  processor: string;
  bytes: Buffer;
  sha256: string;
}

export function processorOf(machine: string): string | undefined {
  return Object.entries(PROCESSORS).find(([, machines]) => machines.split('|').includes(machine))?.[0];
}

export function notBuilt(program: UploadedProgram): string {
  return `This copy of Sandpiper has no ${program} to upload yet: it is built with the guest image ("npm run build").`;
}

/** Those that are there and whole. `installation` is a `dist` folder. */
export async function readBuilds(installation: string, program: UploadedProgram): Promise<ProgramBuild[]> {
  const folder = path.join(installation, 'guest');
  const manifest = await readStored(path.join(folder, 'manifest.json'), MANIFEST).catch(() => undefined);
  const read = async (processor: string) => {
    const name = `${program}-${processor}`;
    const bytes = await readFile(path.join(folder, name)).catch(() => Buffer.alloc(0));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    return sha256 === manifest?.files[name]?.sha256 ? [{ processor, bytes, sha256 }] : [];
  };
  return (await Promise.all(Object.keys(PROCESSORS).map(read))).flat();
}
