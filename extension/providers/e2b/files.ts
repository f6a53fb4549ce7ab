// envd's file API knows no ctime, modes or links, and writes in place. So it only carries tar archives, and the
// scripts that the base64 transport uses do the looking and the guarded changes.
import { posix } from 'node:path';
import { temporaryName } from '../../files/names';
import { type Carrier, MAX_ANSWER_BYTES } from '../../files/shell/carrier';
import { createScriptFiles } from '../../files/shell/script-files';
import { quote } from '../../files/shell/syntax';
import { FileError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { runScript } from './control';
import type { EnvdClient } from './envd-client';
import { TreeWatch } from './watch';

/** Linux allows 128 KiB for one argument. */
const MAX_INLINE_BYTES = 120_000;

class FileApiCarrier implements Carrier {
  readonly chunkBytes = 8 * 1024 * 1024;
  /** An upload makes missing folders, and must not remake a missing root. So it lands beside the root. */
  private readonly landing: string;
  /** Uploads that the first script to name them will move into the root, which spares a round trip. */
  private readonly landed = new Set<string>();
  private swept = false;

  constructor(
    private readonly client: EnvdClient,
    readonly root: string,
  ) {
    this.landing = posix.join(root, '../.sandpiper-uploads');
  }

  async upload(name: string, bytes: Buffer): Promise<void> {
    await this.writeFile(name, bytes);
    this.landed.add(name);
  }

  async run(script: string): Promise<Buffer> {
    const lines = this.swept ? [] : [`find ${quote(this.landing)} -type f -mmin +60 -exec rm -f {} +`];
    this.swept = true;
    for (const name of [...this.landed].filter((name) => script.includes(name))) {
      this.landed.delete(name);
      const upload = quote(this.landingOf(name));
      lines.push(
        `chmod 600 ${upload} && mv -f ${upload} ${quote(`${this.root}/${name}`)} || rm -f ${upload}`,
      );
    }
    const whole = ['exec 2>/dev/null', ...lines, script].join('\n');
    const options = { maxBytes: MAX_ANSWER_BYTES };
    if (Buffer.byteLength(whole) <= MAX_INLINE_BYTES) return runScript(this.client, whole, options);
    const name = temporaryName();
    await this.writeFile(name, Buffer.from(`rm -f "$1"; shift\n${whole}`));
    return runScript(this.client, '. "$1"', { ...options, args: [this.landingOf(name)] });
  }

  private landingOf(name: string): string {
    return `${this.landing}/${posix.basename(name)}`;
  }

  /** When the disk fills, envd hangs up on the rest of a large upload, and its reason may not get through. */
  private async cannotGrow(path: string): Promise<boolean> {
    const script = 'LC_ALL=C head -c 65536 /dev/zero 2>&1 >>"$1"';
    const said = await runScript(this.client, script, { args: [path] }).catch(() => '');
    return /no space left/i.test(String(said));
  }

  private async writeFile(name: string, bytes: Buffer): Promise<void> {
    const path = this.landingOf(name);
    const write = async (signal: AbortSignal) => {
      try {
        await this.client.files.write(path, new Blob([bytes]), { gzip: true, requestTimeoutMs: 0, signal });
      } catch (error) {
        const saysFull = error instanceof Error && error.name === 'NotEnoughSpaceError';
        throw saysFull || (await this.cannotGrow(path)) ? new FileError('full', name) : error;
      }
    };
    try {
      await this.client.call(write, { repeatable: true });
    } catch (error) {
      await runScript(this.client, 'rm -f "$1"', { args: [path] }).catch(() => {});
      throw error;
    }
  }
}

export function createE2bFiles(client: EnvdClient, root: string): Files {
  return {
    ...createScriptFiles(new FileApiCarrier(client, root)),
    watch: (listener) => TreeWatch.open(client, root, listener),
  };
}
