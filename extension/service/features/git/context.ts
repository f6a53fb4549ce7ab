import { mkdtemp, rm } from 'node:fs/promises';
import path from 'node:path';
import { MODES, readable, statOf, type Entry } from '../../../host/repository/entries';
import { Repository } from '../../../host/repository/repository';
import { SandpiperError } from '../../../sandbox/errors';
import { joinPath } from '../../../sandbox/paths';
import { stopsEverything, type SyncReport } from '../../../sandbox/sync';
import type { FolderSync } from '../../../sync/folder-sync';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import type { Task } from '../../contract/task';
import type { CommandsFeature } from '../commands';
import type { SyncFeature } from '../sync';

const LONGEST_ANSWER_BYTES = 64 * 2 ** 20;

export interface Uses {
  sync: Pick<SyncFeature, 'engineOf' | 'shared'>;
  commands: Pick<CommandsFeature, 'runScript'>;
}

interface Run {
  args?: string[];
  input?: Uint8Array | string | AsyncIterable<Uint8Array>;
}

/** The repository here and the one in the sandbox, for the length of one call. */
export class GitContext {
  private constructor(
    readonly uses: Uses,
    readonly sandbox: SandboxContext,
    readonly session: SandboxSession,
    readonly engine: FolderSync,
    readonly repository: Repository,
    readonly task: Task,
    /** The workspace path of both. It is the root, but for a submodule. */
    readonly at = '',
  ) {}

  static async open(uses: Uses, sandbox: SandboxContext, task: Task): Promise<GitContext> {
    await sandbox.require('git', 'use git');
    const { sync } = sandbox.record;
    if (!sync) {
      throw new SandpiperError(
        'refused',
        `${sandbox.name} has no synced folder, and so no repository to share with.`,
      );
    }
    const repository = await Repository.open(sync.folder, sandbox.environment);
    const session = await sandbox.use(task);
    return new GitContext(uses, sandbox, session, await uses.sync.engineOf(sandbox), repository, task);
  }

  /** Those that are checked out here, and whose folders sync has brought. */
  async submodules(index: readonly Entry[]): Promise<GitContext[]> {
    const { uses, sandbox, session, engine, repository, task } = this;
    const contexts: GitContext[] = [];
    for (const entry of index) {
      if (entry.mode !== MODES.submodule || entry.stage > 0) continue;
      const at = this.pathOf(entry.path);
      if (!statOf(repository, `${entry.path}/.git`) || !engine.hasReached(at)) continue;
      // One that git cannot open, as after its folder was moved, is only files.
      const folder = path.join(repository.folder, readable(entry.path));
      const inner = await Repository.open(folder, sandbox.environment).catch(() => undefined);
      if (inner) contexts.push(new GitContext(uses, sandbox, session, engine, inner, task, at));
    }
    return contexts;
  }

  /** The workspace path of one of git's. */
  pathOf(raw: string): string {
    return joinPath(this.at, readable(raw));
  }

  /** Syncs, since git on either side must find the files as they are now. */
  async settle(): Promise<SyncReport> {
    this.task.progress('Syncing');
    const report = await this.engine.settle();
    if (!stopsEverything(report.halt)) return report;
    throw new SandpiperError('refused', `Sync has halted. ${report.halt.message}`);
  }

  /** Runs a script in the sandbox, and returns what it printed, with one character for each byte. */
  async inside(script: string, run: Run = {}): Promise<string> {
    const parts: Uint8Array[] = [];
    const isWhole = await this.stream(
      script,
      run,
      LONGEST_ANSWER_BYTES,
      async (data) => void parts.push(data),
    );
    if (isWhole) return Buffer.concat(parts).toString('latin1');
    throw new SandpiperError('damaged', `Git in ${this.sandbox.name} answered with more than 64 MB.`);
  }

  /** Returns false if it was ended for printing too much. */
  async stream(
    script: string,
    { args = [], input = '' }: Run,
    limitBytes: number,
    onOutput: (data: Uint8Array) => Promise<void>,
  ): Promise<boolean> {
    async function* chunks() {
      if (typeof input !== 'string' && !(input instanceof Uint8Array)) {
        yield* input;
        return;
      }
      const bytes = Buffer.from(input);
      for (let at = 0; at < bytes.length; at += 2 ** 16) yield bytes.subarray(at, at + 2 ** 16);
    }
    const run = {
      script: `set -e; cd "./$1"; shift\n${script}`,
      args: [this.at, ...args],
      input: chunks(),
      limitBytes,
      onOutput,
    };
    return !(await this.uses.commands.runScript(this.sandbox, run, this.task)).truncated;
  }

  async withScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(path.join(this.sandbox.folder, 'git-'));
    return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }
}
