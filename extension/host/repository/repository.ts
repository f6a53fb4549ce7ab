import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { hasCode, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Environment } from '../../sandbox/provider';
import { GitConfig, LIST_CONFIG } from '../folder-context/git-config';
import { inertGit, isInRepository } from '../git';

const LONGEST_OUTPUT_BYTES = 2 ** 28;

/** These say who the user is and where their settings are, and not which repository is meant. */
const USERS_VARIABLES = /^GIT_(?:CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)|(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL))$/;

export interface GitRun {
  input?: Readable | Uint8Array | string;
  /** In place of the repository's own. */
  index?: string;
  workTree?: string;
  settings?: Record<string, string>;
  /** Exit codes from 1 to this are answers too. */
  highestCode?: number;
}

export interface Head {
  /** None if it is detached. */
  branch?: string;
  /** None before the first commit. */
  commit?: string;
}

/** The user's repository. Only plumbing is run in it, and none of its hooks, filters or drivers. */
export class Repository {
  config: GitConfig;
  private readonly variables: Environment;

  private constructor(
    readonly folder: string,
    environment: Environment,
  ) {
    this.config = new GitConfig('', folder);
    this.variables = Object.fromEntries(
      Object.entries(environment).filter(([name]) => USERS_VARIABLES.test(name)),
    );
  }

  static async open(folder: string, environment: Environment): Promise<Repository> {
    if (!isInRepository(folder)) {
      throw new SandpiperError('refused', `${folder} is not a git repository. Run "git init" in it first.`);
    }
    const repository = new Repository(folder, environment);
    const [top, listing] = await Promise.all([
      repository.git(['rev-parse', '--show-toplevel']),
      repository.git(LIST_CONFIG),
    ]);
    if ((await realpath(top)) !== folder) {
      throw new SandpiperError(
        'refused',
        `The history of ${top} holds files from outside the synced folder. Sync that folder instead.`,
      );
    }
    repository.config = new GitConfig(listing, folder);
    return repository;
  }

  async head(): Promise<Head> {
    const [ref, commit] = await Promise.all([
      this.git(['symbolic-ref', '-q', 'HEAD'], { highestCode: 1 }),
      this.git(['rev-parse', '-q', '--verify', 'HEAD^{commit}'], { highestCode: 1 }),
    ]);
    return { branch: ref.replace(/^refs\/heads\//, '') || undefined, commit: commit || undefined };
  }

  /** Who a commit here would be by, if the user has told git. */
  get author(): { name: string; email: string } | undefined {
    const { config, variables } = this;
    const name = variables.GIT_AUTHOR_NAME || config.value('author.name') || config.value('user.name');
    const email = variables.GIT_AUTHOR_EMAIL || config.value('author.email') || config.value('user.email');
    return name && email ? { name, email } : undefined;
  }

  /** Where git keeps these files of its own, which in a linked work tree is not all in one folder. */
  async locate<Name extends string>(...names: Name[]): Promise<Record<Name, string>> {
    const lines = await this.lines(['rev-parse', ...names.flatMap((name) => ['--git-path', name])]);
    const located = names.map((name, at) => [name, path.resolve(this.folder, lines[at] ?? '')]);
    return Object.fromEntries(located) as Record<Name, string>;
  }

  async git(args: string[], run?: GitRun): Promise<string> {
    return (await this.bytes(args, run)).toString().trim();
  }

  async lines(args: string[], run?: GitRun): Promise<string[]> {
    return (await this.git(args, run)).split('\n').filter(Boolean);
  }

  /** What a command with `-z` prints, with one character for each byte. */
  async records(args: string[], run?: GitRun): Promise<string[]> {
    return (await this.bytes(args, run)).toString('latin1').split('\0').slice(0, -1);
  }

  async bytes(args: string[], run?: GitRun): Promise<Buffer> {
    const parts: Uint8Array[] = [];
    let size = 0;
    for await (const part of this.stream(args, run)) {
      parts.push(part);
      if ((size += part.length) > LONGEST_OUTPUT_BYTES)
        throw new SandpiperError('refused', `git ${args[0]} printed more than 256 MB, and was ended.`);
    }
    return Buffer.concat(parts);
  }

  async *stream(args: string[], run: GitRun = {}): AsyncIterable<Uint8Array> {
    const { input = '', index, workTree, settings, highestCode = 0 } = run;
    const { prefix, options } = inertGit(this.folder);
    const env = { ...options.env, ...this.variables, GIT_INDEX_FILE: index, GIT_WORK_TREE: workTree };
    const overrides = asOptions({ ...withoutDrivers(this.config), ...settings });
    const child = spawn('git', [...prefix, ...overrides, ...args], { ...options, env });
    const ending = Promise.all([once(child, 'close') as Promise<[number | null]>, text(child.stderr)]);
    ending.catch(() => undefined);
    child.stdin.on('error', () => undefined); // Its exit code says why it stopped reading.
    if (typeof input === 'string' || input instanceof Uint8Array) child.stdin.end(input);
    else input.pipe(child.stdin);
    try {
      yield* child.stdout;
      const [[code], stderr] = await ending;
      if (code === null || code > highestCode) throw new Error(stderr.trim().slice(-2000));
    } catch (cause) {
      const why = hasCode(cause, 'ENOENT') ? 'it is not installed on this computer' : messageOf(cause);
      throw new SandpiperError('failed', `git failed in ${this.folder}: ${why}`, { cause });
    } finally {
      child.kill();
    }
  }
}

/** A filter or a merge driver may be a script in the folder. Files pass unfiltered, and merge as text. */
function withoutDrivers(config: GitConfig): Record<string, string> {
  const settings: Record<string, string> = { 'submodule.recurse': 'false', 'core.safecrlf': 'false' };
  for (const name of config.subsections('filter')) {
    for (const key of ['clean', 'smudge', 'process']) settings[`filter.${name}.${key}`] = '';
    settings[`filter.${name}.required`] = 'false';
  }
  for (const name of config.subsections('merge')) {
    const key = `merge.${name}.driver`;
    // `true` is the usual way to say "keep ours".
    if (config.value(key) !== 'true') settings[key] = 'git merge-file -L ours -L base -L theirs %A %O %B';
  }
  return settings;
}

function asOptions(settings: Record<string, string>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => {
    if (!key.includes('=')) return ['-c', `${key}=${value}`];
    throw new SandpiperError(
      'refused',
      `Git's setting ${key} cannot be switched off, because of its "=". Rename it.`,
    );
  });
}
