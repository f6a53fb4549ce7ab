import { randomUUID } from 'node:crypto';
import { temporaryName } from '../../files/names';
import type { Capabilities, Capability } from '../../sandbox/capabilities';
import { explainProblem, messageOf } from '../../sandbox/errors';
import { type Files, isTrouble } from '../../sandbox/files';
import type { SandboxProcess } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';
import { withDeadline } from '../../sandbox/waiting';
import { spawnUntil } from './control';
import type { Objections } from './snapshot';

/** Every byte value, after a byte-order mark: all that a text channel would spoil. */
const SAMPLE = Buffer.from([0xef, 0xbb, 0xbf, 0x0d, 0x0a, ...Array(256).keys()]);
const MAX_NOISE_CHARACTERS = 1024 * 1024;

/** Tries what is wanted, all at once, with three commands and one small file. */
export class Probe {
  private readonly objections: Objections = {};
  private readonly finished = new AbortController();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly wanted: Capabilities,
    private readonly stepMs: number,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<Objections> {
    const { files, posix } = this.sandbox;
    try {
      await Promise.all([
        // Without a shell there is nothing to try commands with, and nothing to fall back on.
        posix && this.tryCommands().then(() => this.tryTools()),
        !posix &&
          Promise.all(
            (['git', 'search'] as const).map((name) =>
              this.confirm(name, () => Promise.reject(new Error('there is no POSIX shell'))),
            ),
          ),
        this.wanted.nativeSyncIn.available && this.tryFiles(files),
        this.confirm('watch', async () => {
          if (!files?.watch) throw new Error('this sandbox has no watch');
          const watch = await files.watch(() => undefined);
          await watch.add(['']).finally(() => watch.close());
        }),
        this.confirm('persistentTerminals', async () => {
          if (!this.sandbox.attach) throw new Error('this sandbox cannot attach to a terminal');
        }),
      ]);
    } finally {
      this.finished.abort();
    }
    this.signal.throwIfAborted();
    this.sandbox.closed.throwIfAborted();
    return this.objections;
  }

  /** Says whether the capability is wanted and has passed. */
  private async confirm(name: Capability, trial: () => Promise<unknown>): Promise<boolean> {
    if (!this.wanted[name].available) return false;
    try {
      await withDeadline(
        this.stepMs,
        () => new Error(`no answer within ${this.stepMs / 1000} s`),
        this.signal,
        trial,
      );
      return true;
    } catch (error) {
      this.objections[name] =
        `The probe could not confirm it: ${printable(messageOf(error)).replace(/\.?$/, '.')}`;
      return false;
    }
  }

  private async tryCommands(): Promise<void> {
    const { streamingOutput, independentCommands } = this.wanted;
    const word = randomUUID();
    const start = (script: string) => spawnUntil(this.sandbox, ['sh', '-c', script], this.finished.signal);
    // This one outlasts the probe, so its word must be streamed, and whatever else answers has run beside it.
    let sleeper: Promise<SandboxProcess> | undefined;
    const sleeping = () =>
      (sleeper ??= start(`echo ${word}; exec sleep ${Math.ceil((4 * this.stepMs) / 1000)}`));
    if (streamingOutput.available || independentCommands.available) sleeping().catch(() => undefined);

    const streams = this.confirm('streamingOutput', async () => hear(await sleeping(), word));
    const duplex = await this.confirm('duplexCommands', async () => {
      const process = await start('read -r line; echo "$line"');
      process.stdin.write(`${word}\n`);
      await hear(process, word);
    });
    await this.confirm('independentCommands', async () => {
      const { ended } = await sleeping();
      const first = await Promise.race([
        ended,
        duplex || start(`echo ${word}`).then((process) => hear(process, word)),
      ]);
      if (typeof first === 'object') throw new Error('one command ended when another started');
    });
    await streams;
  }

  private async tryTools(): Promise<void> {
    let answer: Promise<string> | undefined;
    const look = async () => {
      const script =
        'for tool in git find grep; do command -v $tool >/dev/null && echo "has-$tool"; done; echo looked';
      return hear(await spawnUntil(this.sandbox, ['sh', '-c', script], this.finished.signal), 'looked');
    };
    const needs = (name: Capability, ...tools: string[]) =>
      this.confirm(name, async () => {
        const heard = await (answer ??= look());
        const missing = tools.find((tool) => !heard.includes(`has-${tool}`));
        if (missing) throw new Error(`${missing} is not installed in the sandbox`);
      });
    await Promise.all([needs('git', 'git'), needs('search', 'find', 'grep')]);
  }

  private async tryFiles(files: Files | undefined): Promise<void> {
    if (!files) {
      this.objections.nativeSyncIn = this.objections.nativeSyncOut =
        'This sandbox has no file transfer of its own.';
      return;
    }
    const path = temporaryName();
    let writing: Promise<boolean> = Promise.resolve(false);
    let stored = false;
    await this.confirm('nativeSyncIn', async () => (stored = await (writing = writeSample(files, path))));
    if (stored) {
      const twice = this.wanted.concurrentSync.available;
      const both = () => Promise.all([readSample(files, path), readSample(files, path)]);
      if (!twice || !(await this.confirm('concurrentSync', both))) {
        await this.confirm('nativeSyncOut', () => readSample(files, path));
      }
    }
    // A write that timed out may yet arrive.
    const removal = writing.catch(() => true).then((there) => (there ? this.remove(files, path) : undefined));
    if (stored) await this.confirm('nativeSyncIn', () => removal);
    else removal.catch(() => undefined);
  }

  private async remove(files: Files, path: string): Promise<void> {
    try {
      const [answer] = await files.apply([{ op: 'remove', path, guard: 'anything' }]);
      if (answer && isTrouble(answer) && answer.problem !== 'absent')
        throw new Error(`a trial file ${explainProblem(answer.problem)}`);
    } catch (error) {
      const process = await this.sandbox.spawn({ argv: ['rm', '-f', path] });
      await process.ended;
      process.dispose();
      throw error;
    }
  }
}

async function hear(process: SandboxProcess, word: string): Promise<string> {
  process.stderr.resume();
  let heard = '';
  for await (const chunk of process.stdout.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    heard += chunk.toString('latin1');
    if (heard.includes(word)) return heard;
    if (heard.length > MAX_NOISE_CHARACTERS) break;
  }
  throw new Error('a trial command did not answer as it should');
}

/** False if no transport could have written it. The native one is still the best way to mend that. */
async function writeSample(files: Files, path: string): Promise<boolean> {
  const [answer] = await files.apply([
    { op: 'write', path, guard: 'absent', size: SAMPLE.length, content: [SAMPLE] },
  ]);
  if (answer && !isTrouble(answer)) return true;
  if (answer?.problem === 'full') return false;
  const [root] = await files.stat(['']);
  if (root && isTrouble(root) && root.problem === 'absent') return false;
  throw new Error(`a trial file ${explainProblem(answer?.problem ?? 'failed')}`);
}

async function readSample(files: Files, path: string): Promise<void> {
  let bytes = Buffer.alloc(0);
  for await (const answer of files.read([path])) {
    if (isTrouble(answer)) throw new Error(`a trial file ${explainProblem(answer.problem)}`);
    if (answer.entry.size !== SAMPLE.length) break;
    for await (const chunk of answer.content) bytes = Buffer.concat([bytes, chunk]);
  }
  if (!bytes.equals(SAMPLE)) throw new Error('a trial file came back altered');
}
