import path from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { readStored, writeStored } from '../../../../sandbox/stored';

const FORMAT = { version: 1, schema: z.object({ folders: z.record(z.string(), z.array(z.string())) }) };

/** What the user has allowed for good, by synced folder. It lives outside every folder that a sandbox can change. */
export class Grants {
  private readonly file: string;
  private readonly queue = pLimit(1);

  constructor(home: string) {
    this.file = path.join(home, 'network.json');
  }

  async of(folder: string): Promise<string[]> {
    return (await readStored(this.file, FORMAT))?.folders[folder] ?? [];
  }

  change(folder: string, change: (entries: string[]) => string[]): Promise<void> {
    return this.queue(async () => {
      const { folders = {} } = (await readStored(this.file, FORMAT)) ?? {};
      await writeStored(this.file, FORMAT, {
        folders: { ...folders, [folder]: change(folders[folder] ?? []) },
      });
    });
  }
}
