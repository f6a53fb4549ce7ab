// What both sides last agreed on, and whatever else sync must remember across a restart.
import path from 'node:path';
import * as z from 'zod';
import { isWorkspacePath } from '../../sandbox/paths';
import { readStored, writeStored } from '../../sandbox/stored';
import { ENTRY_KINDS } from '../../sandbox/sync';
import type { Side } from '../../sandbox/sync';
import { parseVersion, same, SIDES, versionText, type Agreed } from './entries';
import { Intent, Journal, VersionText, type JournalLine } from './journal';
import { PathTable } from './path-table';

const Path = z.string().refine(isWorkspacePath);
const Paths = z.array(Path);

const Summary = z.object({
  pending: z.array(
    z.object({
      path: Path,
      kind: z.enum(['held', 'conflict']),
      effect: z.enum(['add', 'modify', 'delete']),
      reason: z.string(),
      version: z.string(),
      kinds: z.record(z.enum(SIDES), z.enum(ENTRY_KINDS)).optional(),
    }),
  ),
  skipped: z.array(z.object({ path: Path, side: z.enum(SIDES), reason: z.string() })),
  sandboxOnly: z.object({ unsynced: Paths, skipped: Paths, repositories: Paths, ignored: Paths }),
});
/** What the last pass found, for when the sandbox is out of reach. */
export type Summary = z.infer<typeof Summary>;

const Stored = z.object({
  identity: z.string(),
  /** How many of the journal's lines this state has taken in. */
  journaled: z.int().nonnegative(),
  /** Path, version, the two stamps, and whether sync wrote the local copy. */
  entries: z.array(
    z.tuple([z.string(), VersionText, z.string().nullable(), z.string().nullable(), z.boolean()]),
  ),
  unsure: z.array(Intent),
  doubted: Paths,
  suspects: z.array(z.tuple([Path, VersionText])),
  halted: z.boolean(),
  kept: z.array(z.string()),
  ignoreFiles: z.array(z.tuple([Path, z.string()])),
  summary: Summary,
  // The first release stored none of these.
  roots: z.object({ local: z.string(), sandbox: z.string() }).partial().optional(),
  generated: Paths.optional(),
  deleted: z.array(z.tuple([Path, z.object({ at: z.number(), content: z.string() })])).optional(),
  unreviewed: z.array(z.tuple([Path, VersionText])).optional(),
});
type Stored = z.infer<typeof Stored>;

/** What is stored with the state, and kept by others. */
export type StoredExtras = Pick<Stored, 'summary' | 'ignoreFiles'>;

const FORMAT = { version: 1, schema: Stored };

function isIntent(line: JournalLine): line is Intent {
  return 'path' in line;
}

export class AgreedState {
  readonly entries = new PathTable<Agreed>();
  /** Changes that may or may not have been made, oldest first. */
  unsure: Intent[];
  /** Paths at and below which the sandbox may have gone back in time, and that have not been seen since. */
  readonly doubted: Set<string>;
  /** What the sandbox held after going back in time, where that was not what had been agreed. */
  readonly suspects = new Map<string, string>();
  /** The identity of the folder that each side's root was. */
  readonly roots: Partial<Record<Side, string>>;
  /** Files that the sandbox made, and that the user has not changed since. */
  readonly generated = new Set<string>();
  /** The user's files that the sandbox has lately deleted. */
  readonly deleted: Map<string, { at: number; content: string }>;
  /** What was agreed before a held change came to be agreed without a decision. */
  readonly unreviewed = new Map<string, string>();
  halted: boolean;
  /** Patterns of ignored files that are wanted back. */
  kept: string[];
  /** Files and links, without folders. */
  fileCount = 0;
  private edits = 0;
  private committedEdits = 0;

  private constructor(
    private readonly file: string,
    private readonly identity: string,
    private readonly journal: Journal,
    stored: Stored | undefined,
  ) {
    for (const [at, text, local, sandbox, bySync] of stored?.entries ?? []) {
      const version = parseVersion(text);
      if (version)
        this.agree(at, { version, local: local ?? undefined, sandbox: sandbox ?? undefined, bySync });
    }
    this.committedEdits = this.edits;
    this.unsure = [...(stored?.unsure ?? []), ...journal.lines.filter(isIntent)];
    this.doubted = new Set(stored?.doubted);
    if (!journal.lines.every(isIntent)) this.doubted.add('');
    for (const [at, text] of stored?.suspects ?? []) this.suspects.set(at, text);
    for (const at of stored?.generated ?? []) this.generated.add(at);
    for (const [at, text] of stored?.unreviewed ?? []) this.unreviewed.set(at, text);
    this.roots = { ...stored?.roots };
    this.deleted = new Map(stored?.deleted);
    this.halted = stored?.halted ?? false;
    this.kept = stored?.kept ?? [];
  }

  /** What was stored for another sandbox is passed over: with nothing agreed, nothing can be deleted. */
  static async open(
    folder: string,
    identity: string,
  ): Promise<{ state: AgreedState; stored?: StoredExtras }> {
    const file = path.join(folder, 'agreed.json');
    const found = await readStored(file, FORMAT);
    const stored = found?.identity === identity ? found : undefined;
    const journal = await Journal.open(path.join(folder, 'journal.jsonl'), identity, stored?.journaled ?? 0);
    const state = new AgreedState(file, identity, journal, stored);
    return { state, stored };
  }

  get isCommitted(): boolean {
    return this.edits === this.committedEdits;
  }

  /** Something that is stored has changed. */
  touch(): void {
    this.edits++;
  }

  agree(at: string, agreed: Agreed | undefined): void {
    const before = this.entries.get(at);
    if (agreed?.version.kind !== 'folder' && this.entries.children(at)) {
      for (const [below, { version }] of this.entries.below(at)) {
        if (version.kind !== 'folder') this.fileCount--;
        this.generated.delete(below);
      }
      this.entries.deleteBelow(at);
    }
    if (before && before.version.kind !== 'folder') this.fileCount--;
    if (agreed && agreed.version.kind !== 'folder') this.fileCount++;
    if (agreed) this.entries.set(at, agreed);
    else this.entries.delete(at);
    if (!same(before?.version, agreed?.version)) {
      this.suspects.delete(at);
      this.unreviewed.delete(at);
      if (!agreed?.bySync) this.generated.delete(at);
    }
    this.touch();
  }

  /** With nothing agreed, nothing is deleted or overwritten: what differs is a conflict. */
  forgetAll(): void {
    for (const name of [...(this.entries.children('')?.keys() ?? [])]) this.agree(name, undefined);
    this.unreviewed.clear();
    this.unsure = [];
  }

  /** Call this before the changes can take effect. */
  intend(intents: Intent[]): void {
    this.journal.append(intents);
    this.touch();
  }

  /** What was written to the sandbox since the last commit may be lost, and anything else may be old. */
  rewind(): void {
    this.unsure = [...new Set([...this.unsure, ...this.journal.lines.filter(isIntent)])];
    this.doubted.add('');
    this.touch();
    this.journal.append([{ rewound: true }], { flush: true });
  }

  /** Fixes what to store. Call the result once both sides have flushed. */
  prepareCommit(rest: StoredExtras): () => Promise<void> {
    const { identity, edits, halted, kept } = this;
    const entries: Stored['entries'] = [];
    for (const [at, { version, local, sandbox, bySync }] of this.entries.below()) {
      entries.push([at, versionText(version), local ?? null, sandbox ?? null, bySync ?? false]);
    }
    const stored: Stored = {
      identity,
      journaled: this.journal.end,
      entries,
      unsure: [...this.unsure],
      doubted: [...this.doubted],
      suspects: [...this.suspects],
      halted,
      kept,
      roots: { ...this.roots },
      generated: [...this.generated],
      deleted: [...this.deleted],
      unreviewed: [...this.unreviewed],
      ...rest,
    };
    return async () => {
      await writeStored(this.file, FORMAT, stored);
      this.journal.trim(stored.journaled);
      this.committedEdits = edits;
    };
  }

  close(): void {
    this.journal.close();
  }
}
