import { PassThrough, type Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporaryName } from '../../files/names';
import { REMOVE_IN_USE } from '../../files/shell/remove-in-use';
import { FileError, messageOf } from '../../sandbox/errors';
import { type Files, isTrouble } from '../../sandbox/files';
import type { ProcessEnd, SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import type { Control } from './control';
import { ARGUMENT_CHARACTERS } from './one-shot';
import { END_INPUT, LAUNCH, POLL, PREPARE, STAGE, WAITING } from './relay-scripts';

const ARGUMENT_BYTES = (ARGUMENT_CHARACTERS / 4) * 3;
const INPUT_BUFFER_BYTES = 1024 * 1024;
/** Polls start at once after output, and slow down to the second figure while there is none. */
const POLL_MS = [20, 500] as const;
/** Polls in a row that may fail, or that a killed program's helpers get to hand over the rest. */
const PATIENCE = 5;
const KILLED = 128 + 9;

export interface RelaySetup {
  sandbox: Sandbox;
  control: Control;
  stageInput: boolean;
  pollOutput: boolean;
  /** Takes large pieces of input faster than arguments can. */
  uploads: Files | undefined;
}

interface Polled {
  name: 'out' | 'err';
  stream: PassThrough;
  /** The pieces that the last poll brought, which the next one drops. */
  first: number;
  next: number;
}

/** A user's program whose input is staged in files, or whose output is polled, by control commands. */
export class Relay {
  private readonly folder = `/tmp/${temporaryName()}`;
  private readonly stop = new AbortController();
  private end: ProcessEnd | undefined;
  private failure: unknown;
  private cleaning: Promise<void> | undefined;

  constructor(
    private readonly setup: RelaySetup,
    private readonly onDidClean: () => void,
  ) {}

  async start(request: SpawnRequest): Promise<SandboxProcess> {
    const { sandbox, control, stageInput, pollOutput } = this.setup;
    let process: SandboxProcess;
    try {
      await control.script('prepare for a command', PREPARE, this.folder);
      const argv = [
        'sh',
        '-c',
        LAUNCH,
        'sh',
        this.folder,
        String(stageInput),
        String(pollOutput),
        ...request.argv,
      ];
      process = await sandbox.spawn({ ...request, argv });
    } catch (error) {
      await this.clean();
      throw error;
    }
    const ended = process.ended.then((end) => (this.end = end));
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const outputs = [
      process.stdout.pipe(stdout, { end: false }),
      process.stderr.pipe(stderr, { end: false }),
    ];
    const relayed = Promise.all([
      ended,
      pollOutput &&
        this.poll(
          [
            { name: 'out', stream: stdout, first: 0, next: 0 },
            { name: 'err', stream: stderr, first: 0, next: 0 },
          ],
          process,
        ),
    ]);
    const finish = () => {
      process.stdout.unpipe();
      process.stderr.unpipe();
      for (const stream of outputs) stream.end();
    };
    void relayed.then(() => this.clean());
    void Promise.all([relayed, drained(process.stdout), drained(process.stderr)]).then(() => {
      if (this.failure !== undefined && stderr.writable)
        stderr.write(`sandpiper: ${messageOf(this.failure)}\n`);
      finish();
    });
    return {
      id: process.id,
      pid: process.pid,
      stdin: stageInput ? this.stagedInput(process) : process.stdin,
      stdout,
      stderr,
      // We killed it, so the signal would only mislead.
      ended: ended.then((end) => (this.failure === undefined ? end : { kind: 'exit', code: 1 })),
      resize: (size) => process.resize(size),
      signal: (name) => process.signal(name),
      dispose: () => {
        void this.clean();
        finish();
        process.dispose();
      },
    };
  }

  clean(): Promise<void> {
    this.stop.abort();
    return (this.cleaning ??= this.setup.control
      .script('clean up after a command', REMOVE_IN_USE, this.folder)
      .then(this.onDidClean, this.onDidClean));
  }

  /** A program must not take part of its input for the whole. */
  private fail(error: unknown, process: SandboxProcess): void {
    if (this.stop.signal.aborted) return;
    this.failure ??= error;
    process.signal('SIGKILL').catch(() => undefined);
  }

  private stagedInput(process: SandboxProcess): Writable {
    let count = 0;
    const settle = (work: () => Promise<unknown>, done: () => void) => {
      if (this.end || this.failure !== undefined || this.stop.signal.aborted) return done();
      work().then(
        () => done(),
        (error: unknown) => {
          if (!this.end) this.fail(error, process);
          done();
        },
      );
    };
    return new Writable({
      highWaterMark: INPUT_BUFFER_BYTES,
      writev: (chunks, done) =>
        settle(async () => {
          const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer));
          const size = this.setup.uploads ? INPUT_BUFFER_BYTES : ARGUMENT_BYTES;
          for (let start = 0; start < bytes.length && !this.end; start += size) {
            await this.stage(bytes.subarray(start, start + size), count++);
          }
        }, done),
      final: (done) => settle(() => this.setup.control.script('take input', END_INPUT, this.folder), done),
    });
  }

  private async stage(bytes: Buffer, number: number): Promise<void> {
    const { control, uploads, sandbox } = this.setup;
    let source = [bytes.toString('base64', 0, ARGUMENT_BYTES)];
    if (uploads && bytes.length > ARGUMENT_BYTES) {
      const path = temporaryName();
      const [answer] = await uploads.apply([
        { op: 'write', path, guard: 'absent', size: bytes.length, content: [bytes] },
      ]);
      if (answer && isTrouble(answer)) throw new FileError(answer.problem, path);
      source = ['', `${sandbox.root}/${path}`];
    }
    let said = await control.script('take input', STAGE, this.folder, String(number), ...source);
    for (let wait: number = POLL_MS[0]; said.includes('relay-full') && !this.end; wait = slower(wait)) {
      await sleep(wait, undefined, { signal: this.stop.signal });
      said = await control.script('take input', WAITING, this.folder, String(number - 2));
    }
  }

  private async poll(all: Polled[], process: SandboxProcess): Promise<void> {
    const open = new Set(all);
    let wait: number = POLL_MS[0];
    let failures = 0;
    let quiet = 0;
    while (open.size > 0 && !this.stop.signal.aborted && this.end?.kind !== 'lost' && quiet < PATIENCE) {
      const endedBefore = this.end;
      const wanted = [...open].filter(({ stream }) => !stream.writableNeedDrain);
      let heard = false;
      try {
        heard = wanted.length > 0 && (await this.pollOnce(wanted, open));
        failures = 0;
      } catch (error) {
        if (++failures === PATIENCE) return this.fail(error, process);
      }
      // A kill takes the helpers too, and then nobody marks the end.
      const killed = endedBefore && (endedBefore.kind !== 'exit' || endedBefore.code === KILLED);
      quiet = killed && !heard && wanted.length === open.size ? quiet + 1 : 0;
      wait = heard || killed || wanted.length < open.size ? POLL_MS[0] : slower(wait);
      if (!heard && open.size > 0) await sleep(wait);
    }
  }

  private async pollOnce(wanted: Polled[], open: Set<Polled>): Promise<boolean> {
    const args = wanted.flatMap(({ name, first, next }) => [name, String(first), String(next)]);
    const text = await this.setup.control.script("hand over a command's output", POLL, this.folder, ...args);
    let heard = false;
    for (const polled of wanted) {
      const [, next, state, encoded = ''] =
        new RegExp(`relay:${polled.name}:(\\d+):(open|ended):([^:]*):`).exec(text) ?? [];
      if (next === undefined) throw new Error("The sandbox's answer about a command's output made no sense.");
      [polled.first, polled.next] = [polled.next, Number(next)];
      heard ||= polled.next > polled.first;
      if (polled.stream.writable) polled.stream.write(Buffer.from(encoded, 'base64'));
      if (state === 'ended') open.delete(polled);
    }
    return heard;
  }
}

function slower(wait: number): number {
  return Math.min(wait * 2, POLL_MS[1]);
}

function drained(stream: Readable): Promise<void> {
  return finished(stream).catch(() => undefined);
}
