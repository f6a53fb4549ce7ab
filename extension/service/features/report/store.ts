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
    return readStored(this.fileOf(owner), FORMAT);
  }

  /** That of the last sandbox that had this name. */
  async lastNamed(name: string): Promise<Report | undefined> {
    const owner = (await this.ofGone()).find((one) => isSameName(one.name, name));
    return owner && this.read(owner);
  }

  async write(report: Report): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeStored(this.fileOf(report), FORMAT, report);
    for (const owner of (await this.ofGone()).slice(KEPT_REPORTS))
      await rm(this.fileOf(owner), { force: true });
  }

  /** The sandboxes that have left a report behind, the last to end first. */
  async ofGone(): Promise<(Owner & { endedAt: number })[]> {
    const alive = new Set(this.existing().map(({ identity }) => identity));
    const owners = (await readdir(this.folder).catch(() => [])).flatMap((file) => {
      const [, name, identity] = /^(.+)@([\da-f-]+)\.json$/.exec(file) ?? [];
      return name && identity && !alive.has(identity) ? [{ name, identity }] : [];
    });
    const timeOf = async (owner: Owner) =>
      (await stat(this.fileOf(owner)).catch(() => undefined))?.mtimeMs ?? 0;
    const timed = await Promise.all(
      owners.map(async (owner) => ({ ...owner, endedAt: await timeOf(owner) })),
    );
    return timed.sort((a, b) => b.endedAt - a.endedAt);
  }

  /** A client may have chosen both parts. */
  private fileOf({ name, identity }: Owner): string {
    return path.join(this.folder, `${encodeURIComponent(name)}@${encodeURIComponent(identity)}.json`);
  }
}
