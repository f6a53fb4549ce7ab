import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, realpath, type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { hasCode, messageOf, SandpiperError } from '../sandbox/errors';
import { inertGit, isInRepository } from './git';

const LONGEST_BUNDLE_HEADER = 1024 * 1024;

/** The user's repository. Only plumbing is run in it, with its hooks switched off. */
export class Repository {
  private constructor(private readonly folder: string) {}

  static async open(folder: string): Promise<Repository> {
    if (!isInRepository(folder)) {
      throw new SandpiperError('refused', `${folder} is not a git repository. Run "git init" in it first.`);
    }
    const repository = new Repository(folder);
    const top = await repository.git(['rev-parse', '--show-toplevel']);
    if ((await realpath(top)) === folder) return repository;
    throw new SandpiperError(
      'refused',
      `The history of ${top} holds files from outside the synced folder. Sync that folder instead.`,
    );
  }

  async head(): Promise<{ branch: string; commit: string; shallow: string[] }> {
    const commit = await this.git(['rev-parse', '--verify', 'HEAD^{commit}']).catch((cause: unknown) => {
      throw new SandpiperError('refused', `${this.folder} has no commit yet.`, { cause });
    });
    const branch = await this.git(['symbolic-ref', '--short', 'HEAD']).catch(() => 'main');
    const shallowFile = path.resolve(this.folder, await this.git(['rev-parse', '--git-path', 'shallow']));
    const shallow = await readFile(shallowFile, 'utf8').catch(() => '');
    return { branch, commit, shallow: shallow.split('\n').filter(Boolean) };
  }

  /** Every object that the commit reaches. */
  pack(commit: string): AsyncIterable<Uint8Array> {
    return this.stream(['pack-objects', '--revs', '--stdout', '--quiet'], `${commit}\n`);
  }

  /** `git fetch` would take a bundle's objects unchecked, so its pack is read by a stricter command. */
  async takeBundle(bundle: FileHandle): Promise<{ commit: string; commits: number }> {
    const { buffer, bytesRead } = await bundle.read(Buffer.alloc(LONGEST_BUNDLE_HEADER), { position: 0 });
    const headerEnd = buffer.subarray(0, bytesRead).indexOf('\n\n');
    const commit = /^([0-9a-f]{40}|[0-9a-f]{64}) HEAD$/m.exec(
      buffer.toString('latin1', 0, Math.max(headerEnd, 0)),
    )?.[1];
    if (!commit)
      throw new SandpiperError('damaged', 'What the sandbox sent is no git bundle. Nothing was fetched.');
    const pack = bundle.createReadStream({ start: headerEnd + 2, autoClose: false });
    await this.git(['index-pack', '--stdin', '--strict', '--fix-thin'], pack).finally(() => pack.destroy());
    const counting = ['rev-list', '--count', `${commit}^{commit}`, '--not', '--branches', '--remotes'];
    return { commit, commits: Number(await this.git(counting)) };
  }

  /** Moves the branch forward if that drops no commit and no work tree has it. Otherwise, takes the next free name. */
  async branchFor(base: string, commit: string): Promise<string> {
    for (let number = 1; ; number++) {
      const branch = number === 1 ? base : `${base}-${number}`;
      const ref = `refs/heads/${branch}`;
      const [old = '', workTree] = (
        await this.git(['for-each-ref', '--format=%(objectname) %(worktreepath)', ref])
      ).split(' ');
      if (old && (workTree || (await this.git(['rev-list', '-n', '1', old, '--not', commit])))) continue;
      await this.git(['update-ref', '-m', 'Fetched from a sandbox', ref, commit, old]);
      return branch;
    }
  }

  private async git(args: string[], input?: Readable): Promise<string> {
    return (await text(this.stream(args, input))).trim();
  }

  private async *stream(args: string[], input: Readable | string = ''): AsyncIterable<Uint8Array> {
    const { prefix, options } = inertGit(this.folder);
    const child = spawn('git', [...prefix, ...args], options);
    const ending = Promise.all([once(child, 'close') as Promise<[number | null]>, text(child.stderr)]);
    ending.catch(() => undefined);
    child.stdin.on('error', () => undefined); // Its exit code says why it stopped reading.
    if (typeof input === 'string') child.stdin.end(input);
    else input.pipe(child.stdin);
    try {
      yield* child.stdout;
      const [[code], stderr] = await ending;
      if (code !== 0) throw new Error(stderr.trim().slice(-2000));
    } catch (cause) {
      const why = hasCode(cause, 'ENOENT') ? 'it is not installed on this computer' : messageOf(cause);
      throw new SandpiperError('failed', `git failed in ${this.folder}: ${why}`, { cause });
    } finally {
      child.kill();
    }
  }
}
