import { mkdtemp, rm } from 'node:fs/promises';
import path from 'node:path';
import { Repository } from '../../../host/repository/repository';
import { SandpiperError } from '../../../sandbox/errors';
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
    { args, input = '' }: Run,
    limitBytes: number,
    onOutput: (data: Uint8Array) => Promise<void>,
  ): Promise<boolean> {
    async function* chunks() {
      if (typeof input !== 'string' && !(input instanceof Uint8Array)) return yield* input;
      const bytes = Buffer.from(input);
      for (let at = 0; at < bytes.length; at += 2 ** 16) yield bytes.subarray(at, at + 2 ** 16);
    }
    const run = { script: `set -e\n${script}`, args, input: chunks(), limitBytes, onOutput };
    return !(await this.uses.commands.runScript(this.sandbox, run, this.task)).truncated;
  }

  async withScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(path.join(this.sandbox.folder, 'git-'));
    return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }
}
