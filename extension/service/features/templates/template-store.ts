import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import type { TemplateInfo } from '../../../client/model';
import { diskUse } from '../../../sandbox/disk-use';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import type { SandboxRef } from '../../../sandbox/provider';
import { readStored, writeStored } from '../../../sandbox/stored';
import { isSameName } from '../../../sandbox/text';
import { ProviderOptionsSchema } from '../../contract/record';

const TemplateSchema = z.object({
  label: z.string(),
  provider: z.string(),
  /** What every sandbox that is made from it must have. */
  options: ProviderOptionsSchema,
  isolated: z.boolean(),
  source: z.string(),
  createdAt: z.number(),
});
export type Template = z.infer<typeof TemplateSchema>;
export const TEMPLATE_FORMAT = { version: 1, schema: TemplateSchema };

const RECORD_FILE = 'template.json';
/** The label is in the folder's name too, so that a template whose record cannot be read still has one. */
const FOLDER_NAME = /^(.+)@[0-9a-f-]{36}$/;

type Entry = { label: string; folder: string } & ({ template: Template } | { problem: string });

/** Each template has a folder. Its record is written last and removed first, so a folder without one is litter. */
export class TemplateStore {
  private entries: Entry[] = [];
  private readonly folder: string;
  private readonly oneAtATime = pLimit(1);
  /** The boots that are copying each entry. */
  private readonly readers = new Map<Promise<unknown>, Entry>();

  constructor(home: string) {
    this.folder = path.join(home, 'templates');
  }

  async load(): Promise<void> {
    const names = await readdir(this.folder).catch(() => []);
    const found = (await Promise.all(names.map((name) => this.loadOne(name)))).flat();
    const createdAt = (entry: Entry) => ('template' in entry ? entry.template.createdAt : Infinity);
    // A kill while one was being replaced leaves both.
    for (const entry of found.sort((a, b) => createdAt(a) - createdAt(b))) {
      const earlier = this.find(entry.label);
      this.entries.push(entry);
      if (earlier && 'template' in entry) await this.discard(earlier);
    }
  }

  list(): Promise<TemplateInfo[]> {
    return Promise.all(this.entries.map(describe));
  }

  get(label: string): Template {
    return this.usable(label).template;
  }

  /** Undefined while one is unreadable, since it could be this provider's. */
  refsOf(provider: string): SandboxRef[] | undefined {
    if (this.entries.some((entry) => 'problem' in entry)) return undefined;
    return this.entries.flatMap((entry) => {
      if (!('template' in entry) || entry.template.provider !== provider) return [];
      const { label, options } = entry.template;
      return [{ identity: path.basename(entry.folder), name: label, options, folder: contentOf(entry) }];
    });
  }

  /** Lends the provider's part of a template, which is not removed meanwhile. */
  read<T>(label: string, work: (folder: string) => Promise<T>): Promise<T> {
    const entry = this.usable(label);
    const reading = work(contentOf(entry)).finally(() => this.readers.delete(reading));
    this.readers.set(reading, entry);
    return reading;
  }

  /** `fill` is given an empty folder. After a failure or a kill, an earlier template of that label is as it was. */
  async add(label: string, replace: boolean, fill: (folder: string) => Promise<Omit<Template, 'label'>>) {
    const refuseIfTaken = () => {
      if (replace || !this.find(label)) return;
      const message = `There is a template "${label}" already. Choose another label, or replace that one.`;
      throw new SandpiperError('refused', message);
    };
    refuseIfTaken();
    const folder = path.join(this.folder, `${label}@${randomUUID()}`);
    let entry: Entry | undefined;
    try {
      await mkdir(contentOf({ folder }), { recursive: true, mode: 0o700 });
      const template = { ...(await fill(contentOf({ folder }))), label };
      return await this.oneAtATime(async () => {
        refuseIfTaken();
        const earlier = this.find(label);
        await writeStored(path.join(folder, RECORD_FILE), TEMPLATE_FORMAT, template);
        this.entries.push((entry = { label, folder, template }));
        if (earlier) await this.discard(earlier);
        return describe(entry);
      });
    } finally {
      if (!entry) await removeFolder(folder);
    }
  }

  remove(label: string): Promise<void> {
    return this.oneAtATime(() => this.discard(this.existing(label)));
  }

  private async discard(entry: Entry): Promise<void> {
    await rm(path.join(entry.folder, RECORD_FILE), { force: true });
    this.entries = this.entries.filter((other) => other !== entry);
    await Promise.allSettled([...this.readers].flatMap(([reading, read]) => (read === entry ? reading : [])));
    await removeFolder(entry.folder);
  }

  private find(label: string): Entry | undefined {
    return this.entries.findLast((entry) => isSameName(entry.label, label));
  }

  private existing(label: string): Entry {
    const entry = this.find(label);
    if (entry) return entry;
    const labels = this.entries.map((other) => other.label);
    const hint = labels.length ? `There is: ${labels.join(', ')}.` : 'Save one from a sandbox first.';
    throw new SandpiperError('not-found', `There is no template ${JSON.stringify(label)}. ${hint}`);
  }

  private usable(label: string): Entry & { template: Template } {
    const entry = this.existing(label);
    if ('template' in entry) return entry;
    throw new SandpiperError('damaged', entry.problem);
  }

  private async loadOne(name: string): Promise<Entry[]> {
    const [, label] = FOLDER_NAME.exec(name) ?? [];
    if (label === undefined) return [];
    const folder = path.join(this.folder, name);
    try {
      const template = await readStored(path.join(folder, RECORD_FILE), TEMPLATE_FORMAT);
      if (template) return [{ label, folder, template }];
      await removeFolder(folder);
      return [];
    } catch (error) {
      return [{ label, folder, problem: messageOf(error) }];
    }
  }
}

function contentOf({ folder }: Pick<Entry, 'folder'>): string {
  return path.join(folder, 'provider');
}

function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}

async function describe(entry: Entry): Promise<TemplateInfo> {
  const { label } = entry;
  const bytes = await diskUse(entry.folder);
  if ('problem' in entry)
    return { label, provider: 'unknown', source: '', createdAt: 0, bytes, problem: entry.problem };
  const { provider, source, createdAt } = entry.template;
  return { label, provider, source, createdAt, bytes };
}
