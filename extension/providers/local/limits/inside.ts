import { closeSync, constants, openSync, readdirSync, statfsSync, writeSync } from 'node:fs';
import { SCRATCH_FOLDERS } from '../isolation/mounts';
import { total } from './usage';

/** What the kernel spends on each file of a tmpfs, roughly. */
const INODE_BYTES = 1024;

/** A view into a sandbox's own mounts. They are opened before any of its code runs, which so cannot swap them. */
export class Inside {
  private readonly descriptors: number[] = [];
  readonly proc: string;
  private readonly terminals: string;
  private readonly scratch: string[];

  /** Undefined where the system lets nobody look in, as when bubblewrap is setuid. */
  static open(first: number): Inside | undefined {
    try {
      return new Inside(first);
    } catch {
      return undefined;
    }
  }

  private constructor(first: number) {
    const open = (folder: string) => {
      const descriptor = openSync(`/proc/${first}/root${folder}`, constants.O_DIRECTORY);
      this.descriptors.push(descriptor);
      return `/proc/self/fd/${descriptor}`;
    };
    try {
      this.proc = open('/proc');
      this.terminals = open('/dev/pts');
      this.scratch = SCRATCH_FOLDERS.map(open);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  scratchBytes(): number {
    return total(this.scratch, (folder) => {
      const { blocks, bfree, bsize, files, ffree } = statfsSync(folder);
      return (blocks - bfree) * bsize + (files - ffree) * INODE_BYTES;
    });
  }

  /** Shows a line on every terminal, as `wall` does. */
  broadcast(line: string): void {
    for (const name of readdirSync(this.terminals).filter((entry) => /^\d+$/.test(entry))) {
      let terminal: number | undefined;
      try {
        terminal = openSync(
          `${this.terminals}/${name}`,
          constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK,
        );
        writeSync(terminal, `\r\n${line}\r\n`);
      } catch {
        // It is closed or full. The log has the line too.
      } finally {
        if (terminal !== undefined) closeSync(terminal);
      }
    }
  }

  close(): void {
    for (const descriptor of this.descriptors.splice(0)) closeSync(descriptor);
  }
}
