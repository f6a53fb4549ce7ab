// The host's end of the tracer, whose records guest/tracer/main.c describes. They come from the sandbox, and may be lies.
import { unescape } from 'node:querystring';
import type { Readable } from 'node:stream';
import { notBuilt, processorOf, readBuilds } from '../../../host/uploaded-programs';
import { SandpiperError } from '../../../sandbox/errors';
import type { SandboxProcess } from '../../../sandbox/process';
import { NextChange, within } from '../../../sandbox/waiting';
import type { SandboxSession } from '../../contract/session';
import type { Decoy } from './decoys';
import { ProgramTree } from './program-tree';

/** A record's two texts hold up to 1 kB each, and a byte takes up to three characters. */
const LONGEST_RECORD = 8192;
const MOST_RUNNING = 100_000;
const ANSWER_MS = 30_000;

const PREPARE = 'uname -s && uname -m && mktemp -d';
const UPLOAD = 'cat > "$1" && chmod 500 "$1"';

type Watched = Required<Pick<Decoy, 'file'>> & Pick<Decoy, 'usualReaders'>;

export interface Touch {
  read?: boolean;
  changed?: boolean;
  during?: string[];
}

export class Tracer {
  readonly programs = new ProgramTree();
  /** By the file's path. */
  readonly touches = new Map<string, Touch>();
  /** Why it could not see, or stopped seeing. */
  readonly blind: { programs?: string; decoys?: string } = {};
  /** As of the last answer. */
  running = new Set<number>();
  private listing = new Set<number>();
  private pid: string | undefined;
  private hasEnded = false;
  private readonly answered = new NextChange();

  private constructor(
    private readonly file: string,
    private readonly watched: Watched[],
    private readonly process: SandboxProcess,
  ) {
    process.stderr.resume();
    void this.read(process.stdout);
  }

  /** Throws, with the reason, where it cannot run. */
  static async start(session: SandboxSession, installation: string, watched: Watched[]): Promise<Tracer> {
    const file = await upload(session, installation);
    const tracer = new Tracer(
      file,
      watched,
      await session.spawn({ argv: [file, 'watch', ...watched.map((one) => one.file)] }),
    );
    await tracer.nextAnswer().catch(() => undefined);
    if (tracer.pid) return tracer;
    tracer.dispose();
    throw new SandpiperError('failed', 'The tracer cannot run from its temporary folder.');
  }

  /** What to run instead, so that it is followed. */
  wrap(argv: readonly string[]): readonly string[] {
    if (!this.hasEnded) return [this.file, 'run', this.pid ?? '', ...argv];
    this.loseSight('A command ran after the tracer had ended.');
    return argv;
  }

  /** Returns once all that has happened so far is known. */
  async catchUp(): Promise<void> {
    if (this.hasEnded) return;
    this.process.stdin.write('?');
    await this.nextAnswer().catch(() => this.loseSight('The tracer inside stopped answering.'));
  }

  dispose(): void {
    this.hasEnded = true;
    this.process.stdin.end();
    this.process.dispose();
  }

  private nextAnswer(): Promise<void> {
    return within(ANSWER_MS, this.answered.wait(), 'The tracer did not answer.');
  }

  private loseSight(reason: string): void {
    for (const part of ['programs', 'decoys'] as const) this.blind[part] ??= reason;
  }

  private async read(output: Readable): Promise<void> {
    let rest = '';
    for await (const text of output.setEncoding('utf8') as AsyncIterable<string>) {
      const records = (rest + text).split('\n');
      rest = (records.pop() ?? '').slice(0, LONGEST_RECORD);
      for (const record of records) this.take(record.slice(0, LONGEST_RECORD));
    }
    if (!this.hasEnded)
      this.loseSight('The tracer inside was ended, and the programs that it followed with it.');
    this.hasEnded = true;
    this.answered.announce();
  }

  private take(record: string): void {
    const [kind, first = '', second = '', third = '', ...rest] = record
      .split('\t')
      .map((field) => unescape(field));
    if (kind === 'start') this.programs.add(Number(first), Number(second), third, rest);
    else if (kind === 'decoy') this.touch(this.watched[Number(first)], second, Number(third));
    else if (kind === 'running' && this.listing.size < MOST_RUNNING) this.listing.add(Number(first));
    else if (kind === 'blind' && (first === 'programs' || first === 'decoys'))
      this.blind[first] ??= `The sandbox's kernel would not follow them: ${second.slice(0, 100)}.`;
    else if (kind === 'ready' || kind === 'listed') {
      if (kind === 'ready') this.pid ??= String(Number(first));
      [this.running, this.listing] = [this.listing, new Set()];
      this.answered.announce();
    }
  }

  private touch(decoy: Watched | undefined, action: string, program: number): void {
    if (!decoy || (action !== 'read' && action !== 'changed')) return;
    const during = this.programs.argvOf(program);
    if (action === 'read' && decoy.usualReaders?.test(during?.join(' ') ?? '')) return;
    this.touches.set(decoy.file, { during, ...this.touches.get(decoy.file), [action]: true });
  }
}

async function upload(session: SandboxSession, installation: string): Promise<string> {
  const { stdout } = await session.control(['sh', '-c', PREPARE]);
  const [system, machine = '', folder] = stdout.toString().split('\n');
  const processor = system === 'Linux' ? processorOf(machine) : undefined;
  if (!processor) throw new SandpiperError('unsupported', 'That needs Linux on x86 or arm64 in the sandbox.');
  const build = (await readBuilds(installation, 'tracer')).find((one) => one.processor === processor);
  if (!build) throw new SandpiperError('not-found', notBuilt('tracer'));

  const file = `${folder}/tracer`;
  const process = await session.spawn({ argv: ['sh', '-c', UPLOAD, 'sh', folder ? file : ''] });
  try {
    process.stdin.end(build.bytes);
    const end = await within(ANSWER_MS, process.ended, 'The tracer could not be uploaded in time.');
    if (end.kind === 'exit' && end.code === 0) return file;
    throw new SandpiperError('failed', 'The tracer could not be stored in its temporary folder.');
  } finally {
    process.dispose();
  }
}
