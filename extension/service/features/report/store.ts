// The latest report of each sandbox, which outlives it.
import { mkdir, readdir, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import {
  FILE_EFFECTS,
  FILE_STATES,
  OUTSIDE_KINDS,
  REPORT_PARTS,
  SOURCES,
  type Report,
} from '../../../sandbox/report';
import { readStored, writeStored, type StoredFormat } from '../../../sandbox/stored';
import { isSameName } from '../../../sandbox/text';
import { flag, text, texts } from '../../contract/calls';

/** Of sandboxes that are gone. */
const KEPT_REPORTS = 100;

const amount = z.number();
const FORMAT: StoredFormat<Report> = {
  version: 1,
  schema: z.object({
    ...{ name: text, identity: text, provider: text, inspected: flag, time: amount },
    command: z.object({ argv: texts, code: amount }).optional(),
    decoys: z.array(
      z.object({
        path: text,
        kind: text,
        read: flag,
        changed: flag,
        sentTo: texts,
        during: texts.optional(),
      }),
    ),
    network: z.array(
      z.object({
        ...{ host: text, allowed: amount, refused: amount, failed: amount },
        ...{ sentBytes: amount, receivedBytes: amount, allowWith: text.optional() },
      }),
    ),
    files: z.array(
      z.object({
        ...{ path: text, effect: z.enum(FILE_EFFECTS), state: z.enum(FILE_STATES) },
        ...{ held: text.optional(), diff: text.optional() },
      }),
    ),
    outside: z.array(z.object({ path: text, kind: z.enum(OUTSIDE_KINDS), files: amount })),
    programs: z.array(
      z.object({
        ...{ argv: texts, executable: text.optional(), depth: z.int().nonnegative() },
        ...{ runs: amount, varied: flag.optional(), running: flag },
      }),
    ),
    coverage: z.record(
      z.enum(REPORT_PARTS),
      z.object({ source: z.enum(SOURCES), gap: text.optional(), omitted: amount }),
    ),
  }),
};

type Owner = Pick<Report, 'name' | 'identity'>;

export class ReportStore {
  private readonly folder: string;

  constructor(
    home: string,
    private readonly existing: () => Owner[],
  ) {
    this.folder = path.join(home, 'reports');
  }

  read(owner: Owner): Promise<Report | undefined> {
    return readStored(path.join(this.folder, fileOf(owner)), FORMAT);
  }

  /** That of the last sandbox that had this name. */
  async lastNamed(name: string): Promise<Report | undefined> {
    const names = (await this.names()).filter((file) => isSameName(file.split('@')[0] ?? '', name));
    const [newest] = await this.newestFirst(names);
    return newest === undefined ? undefined : readStored(path.join(this.folder, newest), FORMAT);
  }

  async write(report: Report): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeStored(path.join(this.folder, fileOf(report)), FORMAT, report);
    const alive = new Set(this.existing().map(fileOf));
    const ofGone = (await this.names()).filter((file) => !alive.has(file));
    if (ofGone.length <= KEPT_REPORTS) return;
    for (const file of (await this.newestFirst(ofGone)).slice(KEPT_REPORTS))
      await rm(path.join(this.folder, file), { force: true });
  }

  private async names(): Promise<string[]> {
    return (await readdir(this.folder).catch(() => [])).filter((file) => file.endsWith('.json'));
  }

  private async newestFirst(names: string[]): Promise<string[]> {
    const timeOf = async (file: string) =>
      (await stat(path.join(this.folder, file)).catch(() => undefined))?.mtimeMs ?? 0;
    const timed = await Promise.all(names.map(async (file) => ({ file, time: await timeOf(file) })));
    return timed.sort((a, b) => b.time - a.time).map(({ file }) => file);
  }
}

function fileOf({ name, identity }: Owner): string {
  return `${name}@${identity}.json`;
}
