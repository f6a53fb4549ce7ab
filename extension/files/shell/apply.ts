import { FileError, type FileProblem } from '../../sandbox/errors';
import type { Applied, Change, Trouble } from '../../sandbox/files';
import { joinPath } from '../../sandbox/paths';
import { exactContent, type Write } from '../content';
import { temporaryName } from '../names';
import { hasCoarseTimes } from '../stamps';
import { ApplyScript, type Step } from './apply-script';
import { archiveOf } from './archive';
import { fileEntry, parseRecords, type StatRecord } from './records';
import type { RemoteShell } from './remote-shell';
import { PATHS_PER_TRIP } from './scan';
import { checksum, isUsable, problemIn, split, word } from './syntax';

/** A script names each path about three times, and must stay near a megabyte. */
const MAX_PATH_BYTES_PER_TRIP = 256 * 1024;
/** The first batch is small, so that the sandbox starts early. Later ones double, up to the carrier's size. */
const FIRST_BATCH_BYTES = 2 * 1024 * 1024;
const VERDICTS: readonly FileProblem[] = ['absent', 'exists', 'changed', 'not-folder', 'not-file', 'denied'];

/** One call of `apply`. It gathers and uploads the next batch while the sandbox works on the last. */
export class BatchApplier {
  private readonly answers: (Applied | Trouble)[] = [];
  /** Files of ours that no script has removed yet. */
  private readonly uploads = new Set<string>();
  private batch: Step[] = [];
  private contentBytes = 0;
  private pathBytes = 0;
  private room = FIRST_BATCH_BYTES;
  private inFlight: Promise<void> = Promise.resolve();

  constructor(private readonly remote: RemoteShell) {}

  async run(changes: Iterable<Change> | AsyncIterable<Change>): Promise<(Applied | Trouble)[]> {
    try {
      for await (const change of changes) await this.take(change);
      await this.dispatch();
      await this.inFlight;
      return this.answers;
    } finally {
      await this.inFlight.catch(() => undefined);
      // What a broken link keeps us from removing, sync sweeps.
      if (this.uploads.size > 0) {
        await this.remote
          .run(`folder . && rm -f ${[...this.uploads].map(word).join(' ')}`)
          .catch(() => undefined);
      }
    }
  }

  private async take(change: Change): Promise<void> {
    const id = this.answers.push({ problem: 'failed' }) - 1;
    const { chunkBytes } = this.remote.carrier;
    if (change.op === 'mkdir' && change.path === '') return this.makeRoot(id);
    try {
      checkNames(change);
      const step: Step = { id, change };
      if (change.op === 'write' && change.size > chunkBytes) {
        step.body = await this.uploadInChunks(change);
      } else if (change.op === 'write') {
        if (this.contentBytes + change.size > Math.min(this.room, chunkBytes)) await this.dispatch();
        for await (const chunk of rechunked(change, change.size)) step.body = chunk;
        this.contentBytes += change.size;
      }
      this.batch.push(step);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.answers[id] = { problem: error.problem };
    }
    this.pathBytes += Buffer.byteLength(change.path + (change.op === 'link' ? change.target : ''));
    if (this.batch.length >= PATHS_PER_TRIP || this.pathBytes > MAX_PATH_BYTES_PER_TRIP)
      await this.dispatch();
  }

  private async makeRoot(id: number): Promise<void> {
    await this.dispatch();
    await this.inFlight;
    const complaint = String(await this.remote.run('mkdir "$root" 2>&1'));
    this.answers[id] = complaint === '' ? {} : { problem: problemIn(complaint) };
  }

  private async newName(): Promise<string> {
    return joinPath((await this.remote.dialect()).scratch, temporaryName());
  }

  private async upload(name: string, bytes: Buffer): Promise<void> {
    this.uploads.add(name);
    await this.remote.carrier.upload(name, bytes);
  }

  private async uploadInChunks(change: Write): Promise<string> {
    const [whole, part] = [await this.newName(), await this.newName()];
    this.uploads.add(whole);
    let first = true;
    for await (const chunk of rechunked(change, this.remote.carrier.chunkBytes)) {
      await this.upload(part, chunk);
      // If the file has been swept meanwhile, appending would make a new one that lacks its start.
      const append = first ? 'mv "$2" "$1"' : '[ -f "$1" ] && cat "$2" >> "$1" && rm "$2"';
      const said = await this.remote.run(
        `set -- ${word(whole)} ${word(part)}`,
        `folder . && case $(sum < "$2") in ${checksum(chunk)}*) { ${append}; } 2>&1 && printf ok;; esac`,
      );
      if (String(said) !== 'ok') throw new FileError(problemIn(String(said)), change.path);
      this.uploads.delete(part);
      first = false;
    }
    return whole;
  }

  private async dispatch(): Promise<void> {
    const steps = this.batch;
    [this.batch, this.contentBytes, this.pathBytes] = [[], 0, 0];
    if (steps.length === 0) return;
    this.room *= 2;
    await this.send(steps);
  }

  /** Returns once the batch's script has been started. */
  private async send(steps: Step[]): Promise<void> {
    const script = new ApplyScript(steps, await this.remote.dialect());
    const leftovers = steps.flatMap(({ body }) => (typeof body === 'string' ? [body] : []));
    let archive;
    if (script.members.length > 0) {
      const bytes = archiveOf(script.members);
      archive = { name: await this.newName(), sum: checksum(bytes) };
      leftovers.push(archive.name);
      try {
        await this.upload(archive.name, bytes);
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        // On a full disk, the removals in the batch matter all the more.
        const archived = ({ change, body }: Step) => change.op === 'write' && typeof body !== 'string';
        for (const { id } of steps.filter(archived)) this.answers[id] = { problem: error.problem };
        return this.send(steps.filter((step) => !archived(step)));
      }
    }
    const lines = script.lines(archive, leftovers);
    await this.inFlight;
    this.inFlight = this.remote.run(...lines).then((output) => {
      for (const name of leftovers) this.uploads.delete(name);
      this.record(script, output);
    });
    // It is awaited before the next batch's script, or at the end.
    this.inFlight.catch(() => undefined);
  }

  private record(script: ApplyScript, output: Buffer): void {
    // The first word on a change is the one that names the cause.
    const said = new Map<string, Buffer>();
    for (const part of split(output, '\0')) {
      const colon = part.indexOf(':');
      const rest = part.subarray(colon + 1);
      for (const key of part.toString('latin1', 0, colon).split(' ')) if (!said.has(key)) said.set(key, rest);
    }
    const marks = parseRecords(said.get('marks'));
    const began = marks.get(`${script.stage}/began`)?.mtimeMs ?? Infinity;
    const ended = marks.get(`${script.stage}/ended`)?.mtimeMs ?? -Infinity;
    for (const [index, wave] of script.waves.entries()) {
      const records = parseRecords(said.get(`wave${index}`));
      for (const { id, change } of wave) {
        const record = records.get(change.path);
        const mtimeMs = record?.mtimeMs ?? NaN;
        const isOurs =
          (mtimeMs >= began && mtimeMs <= ended) || (change.op === 'write' && mtimeMs === change.mtimeMs);
        const ours = isOurs ? record : undefined;
        this.answers[id] = answerFor(change, String(said.get(String(id))), ours);
      }
    }
  }
}

function answerFor(change: Change, verdict: string, staged: StatRecord | undefined): Applied | Trouble {
  if (verdict.startsWith('busy:'))
    return { problem: 'busy', program: verdict.slice('busy:'.length) || undefined };
  if (verdict !== 'ok' && !(verdict === 'unsure' && staged)) {
    return { problem: VERDICTS.find((known) => known === verdict) ?? problemIn(verdict) };
  }
  const racy = !staged || hasCoarseTimes(staged);
  if (change.op === 'link')
    return { entry: { kind: 'link', target: change.target, stamp: staged?.stamp ?? '', racy } };
  if (change.op !== 'write') return {};
  const { size, executable } = change;
  return staged?.kind === 'file' && staged.size === size
    ? { entry: { ...fileEntry(staged, 0), racy } }
    : { entry: { kind: 'file', stamp: '', racy: true, size, mtimeMs: 0, executable } };
}

function checkNames(change: Change): void {
  const paths = change.op === 'move' ? [change.path, change.to] : [change.path];
  const badTarget = change.op === 'link' && (change.target === '' || change.target.includes('\0'));
  if (badTarget || paths.some((path) => path === '' || !isUsable(path)))
    throw new FileError('bad-name', change.path);
}

/** Copies the content into pieces of this size, and a shorter last one. */
async function* rechunked(change: Write, size: number): AsyncGenerator<Buffer> {
  let piece = Buffer.alloc(0);
  let filled = 0;
  let left = change.size;
  for await (const chunk of exactContent(change)) {
    for (let used = 0; used < chunk.length;) {
      if (filled === piece.length) [piece, filled] = [Buffer.allocUnsafe(Math.min(size, left)), 0];
      const part = chunk.subarray(used, used + piece.length - filled);
      piece.set(part, filled);
      [used, filled, left] = [used + part.length, filled + part.length, left - part.length];
      if (filled === piece.length) yield piece;
    }
  }
}
