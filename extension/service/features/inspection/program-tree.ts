// The programs that ran, as a tree whose size is bounded however many there were.
import path from 'node:path';
import type { ReportedProgram } from '../../../sandbox/report';

/** How many different command lines of one program a parent keeps. The rest share one entry. */
const VARIANTS = 30;
const RECENT_STARTS = 100;
const MOST_DEPTH = 24;
const MOST_ENTRIES = 1500;
/** Once the tree is full, a program that is not yet in it gets one of these, so that no flood of others hides it. */
const SPARE_ENTRIES = 500;
/** Past this, starts are forgotten, and their later children hang from the top. */
const REMEMBERED_STARTS = 1_000_000;

interface Entry extends Omit<ReportedProgram, 'running'> {
  parent?: Entry;
  children: Map<string, Entry>;
  variants: Map<string, number>;
}

export class ProgramTree {
  /** How many runs found no entry. */
  omitted = 0;
  private readonly top = newEntry([], undefined, undefined);
  private readonly byId = new Map<number, Entry>();
  private readonly firstOfProgram = new Map<string, Entry>();
  /** Their own arguments, which an entry that they share does not hold. */
  private readonly recent = new Map<number, string[]>();
  private size = 0;

  add(id: number, parentId: number, executable: string, argv: string[]): void {
    let parent = this.byId.get(parentId) ?? this.top;
    if (parent.depth >= MOST_DEPTH) parent = parent.parent ?? this.top;
    const entry = this.entryFor(parent, executable, argv);
    if (entry) {
      entry.runs++;
      if (entry.argv.join('\0') !== argv.join('\0')) entry.varied = true;
    } else this.omitted++;
    this.byId.set(id, entry ?? parent);
    this.recent.set(id, argv);
    for (const oldest of this.recent.keys())
      if (this.recent.size <= RECENT_STARTS || !this.recent.delete(oldest)) break;
    if (this.byId.size > REMEMBERED_STARTS) this.forgetSome();
  }

  argvOf(id: number): string[] | undefined {
    const { argv, varied } = this.byId.get(id) ?? {};
    return this.recent.get(id) ?? (varied ? undefined : argv);
  }

  /** Each before its children. */
  list(runningIds: Iterable<number> = []): ReportedProgram[] {
    const running = new Set([...runningIds].map((id) => this.byId.get(id)));
    const below = ({ children }: Entry): ReportedProgram[] =>
      [...children.values()].flatMap((entry) => {
        const { argv, executable, depth, runs, varied } = entry;
        return [{ argv, executable, depth, runs, varied, running: running.has(entry) }, ...below(entry)];
      });
    return below(this.top);
  }

  /** The oldest stay, since they are the likeliest to be running still. */
  private forgetSome(): void {
    for (const id of [...this.byId.keys()].slice(REMEMBERED_STARTS / 2, -1000)) this.byId.delete(id);
  }

  private entryFor(parent: Entry, executable: string, argv: string[]): Entry | undefined {
    // BusyBox is many programs in one file.
    const program = `${executable}\0${path.posix.basename(argv[0] ?? '')}`;
    const exact = `${program}\0${argv.join('\0')}`;
    const variants = parent.variants.get(program) ?? 0;
    const key = variants < VARIANTS || parent.children.has(exact) ? exact : program;
    const known = parent.children.get(key);
    if (known) return known;

    const first = this.firstOfProgram.get(program);
    if (this.size >= MOST_ENTRIES + (first ? 0 : SPARE_ENTRIES)) return first;
    const entry = newEntry(argv, executable, parent);
    this.size++;
    parent.children.set(key, entry);
    parent.variants.set(program, variants + 1);
    if (!first) this.firstOfProgram.set(program, entry);
    return entry;
  }
}

function newEntry(argv: string[], executable: string | undefined, parent: Entry | undefined): Entry {
  const depth = parent ? parent.depth + 1 : -1;
  return { argv, executable, depth, parent, runs: 0, children: new Map(), variants: new Map() };
}
