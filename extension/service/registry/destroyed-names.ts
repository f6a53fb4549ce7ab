import path from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { readStored, writeStored } from '../../sandbox/stored';
import { isSameName } from '../../sandbox/text';

const FORMAT = { version: 1, schema: z.object({ names: z.array(z.string()) }) };
const REMEMBERED = 500;

/** Lets a second destroy succeed, while a mistyped name, whose sandbox would run on, is an error. */
export class DestroyedNames {
  private readonly file: string;
  private readonly queue = pLimit(1);

  constructor(home: string) {
    this.file = path.join(home, 'destroyed.json');
  }

  has(name: string): Promise<boolean> {
    return this.queue(async () => (await this.read()).some((known) => isSameName(known, name)));
  }

  add(name: string): Promise<void> {
    return this.queue(async () => {
      const others = (await this.read()).filter((known) => known !== name);
      await writeStored(this.file, FORMAT, { names: [...others, name].slice(-REMEMBERED) });
    });
  }

  private async read(): Promise<string[]> {
    return (await readStored(this.file, FORMAT))?.names ?? [];
  }
}
