// One sandbox of the stand-in: its lifetime, and the routes of the envd inside it.
import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { Namespace } from '../namespace/namespace';
import { download, upload, watchDir } from './envd-files';
import { EnvdProcesses } from './envd-processes';
import type { Conditions } from './server';
import { hangsUp, readFrames, readJson, readOnlyFrame, Refusal, sendJson, Stream } from './wire';

const SAVED = '/run/daemon/saved.tar';

export class Machine {
  readonly id = `i${randomBytes(10).toString('hex')}`;
  readonly accessToken = randomBytes(32).toString('hex');
  /** A `stale` one has died, and the API still takes it for running. */
  state: 'running' | 'pausing' | 'paused' | 'snapshotting' | 'stale' | 'gone' = 'running';
  /** Settles when the pause or the snapshot that is under way is over. */
  settled: Promise<unknown> = Promise.resolve();
  /** How long each of its next pauses and snapshots takes, before scaling, or that it fails. */
  saveSeconds: (number | 'fails')[] = [];
  /** When the last save that succeeded began. */
  savedAt?: number;
  /** What envd would send to E2B's logs: every request but the content of a stream of input. */
  readonly log: string[] = [];
  /** When the present run began. The plan's cap counts from here. */
  startedAt = Date.now();
  endAt = 0;
  /** Recorded and reported, but not enforced: the namespace has no network at all. */
  egress = {};
  private deadline?: NodeJS.Timeout;
  private readonly streams = new Set<Stream>();
  private readonly processes: EnvdProcesses;

  constructor(
    readonly namespace: Namespace,
    /** The body of the request that created it. */
    readonly creation,
    private readonly conditions: Conditions,
  ) {
    const environment = { E2B_SANDBOX: 'true', E2B_SANDBOX_ID: this.id, ...conditions.templateEnvironment };
    this.processes = new EnvdProcesses(
      namespace,
      { ...environment, ...creation.envVars },
      conditions.timeScale,
    );
  }

  /** Clamps silently to the plan's cap. */
  endIn(milliseconds: number) {
    this.endAt = Math.min(Date.now() + milliseconds, this.startedAt + this.conditions.capHours * 3_600_000);
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => void this.expire(), this.endAt - Date.now());
  }

  /** Nothing cancels the pause at the end of a lifetime. */
  async expire() {
    if (this.state === 'snapshotting') await this.settled;
    if (!this.creation.autoPause) return this.destroy();
    return this.state === 'stale' ? this.fallBack() : this.pause();
  }

  /** Tells whether it was saved. The machine is given up either way. */
  async pause(cancelled?: AbortSignal) {
    this.leave('pausing');
    return (this.settled = this.save(cancelled).then(async (saved) => {
      if (this.state !== 'pausing') return false;
      if (saved) this.state = 'paused';
      else await this.fallBack();
      return saved;
    }));
  }

  /** Stops the machine, and resumes another from what was saved. Gives its files, unless that failed. */
  snapshot(cancelled: AbortSignal) {
    this.state = 'snapshotting';
    this.dropStreams();
    return (this.settled = this.save(cancelled).then(async (saved) => {
      if (this.state !== 'snapshotting') return;
      // After an error the API gives the machine up. After a cancel it cannot tell, and assumes the best.
      if (!saved) return void (cancelled.aborted ? (this.state = 'stale') : await this.fallBack());
      const files = await this.namespace.shell(`gzip -1 <${SAVED} | base64`);
      await this.namespace.tell({ op: 'thaw' });
      this.state = 'running';
      return files;
    }));
  }

  async resume(milliseconds: number) {
    await this.namespace.tell({ op: 'thaw' });
    this.state = 'running';
    this.startedAt = Date.now();
    this.endIn(milliseconds);
  }

  async destroy() {
    this.leave('gone');
    await this.namespace.destroy();
  }

  dropStreams({ silently = false } = {}) {
    for (const stream of this.streams) stream.drop(silently);
  }

  /** As an overflow does, or a new folder that is gone before it is watched. */
  failWatches() {
    const watches = [...this.streams].filter(({ route }) => route.endsWith('/WatchDir'));
    for (const watch of watches) watch.end({ code: 'internal', message: 'watcher error' });
  }

  async serve(url: URL, response: ServerResponse) {
    const { req: request } = response;
    const { processes, namespace, conditions } = this;
    if (url.pathname === '/health') return sendJson(response, 204);
    if (request.headers['x-access-token'] !== this.accessToken) throw new Refusal(401, 'unauthorized access');
    if (conditions.missing.includes(url.pathname)) throw new Refusal(404, '404 page not found');
    const logged = (message) => (this.log.push(JSON.stringify(message)), message);
    const unary = async (handle) =>
      sendJson(response, 200, (await handle(logged(await readJson(request)))) ?? {});
    const streaming = async (handle) => {
      const message = logged(await readOnlyFrame(request));
      await this.stream(response, (stream) => handle(message, stream));
    };
    switch (`${request.method} ${url.pathname}`) {
      case 'GET /files':
        return download(namespace, response, url.searchParams.get('path') ?? '');
      case 'POST /files':
        return upload(namespace, response, url.searchParams.get('path'));
      case 'POST /filesystem.Filesystem/WatchDir':
        return streaming((message, stream) => watchDir(namespace, message, stream));
      case 'POST /process.Process/Start':
        return streaming((message, stream) => processes.start(message, stream));
      case 'POST /process.Process/Connect':
        return streaming((message, stream) => processes.connect(message, stream));
      case 'POST /process.Process/List':
        return unary(() => processes.list());
      case 'POST /process.Process/Update':
        return unary((message) => processes.update(message));
      case 'POST /process.Process/SendInput':
        return unary((message) => processes.sendInput(message));
      case 'POST /process.Process/CloseStdin':
        return unary((message) => processes.closeStdin(message));
      case 'POST /process.Process/SendSignal':
        return unary((message) => processes.sendSignal(message));
      case 'POST /process.Process/StreamInput':
        return this.stream(response, async (stream) => {
          try {
            await processes.streamInput(readFrames(request));
          } catch (error) {
            if (!(await hangsUp(request))) throw error;
            return stream.drop(false);
          }
          await stream.send({});
          stream.end();
        });
      default:
        throw new Refusal('unimplemented', `The stand-in has no ${url.pathname}`);
    }
  }

  private async stream(response: ServerResponse, handle: (stream: Stream) => Promise<void>) {
    const stream = new Stream(response, this.conditions.timeScale);
    this.streams.add(stream);
    stream.closed.addEventListener('abort', () => this.streams.delete(stream));
    await handle(stream).catch((error) =>
      error instanceof Refusal ? stream.end(error) : stream.drop(false),
    );
  }

  private async save(cancelled?: AbortSignal) {
    const [began, seconds] = [Date.now(), this.saveSeconds.shift()];
    try {
      await this.namespace.tell({ op: 'freeze' });
      if (seconds === 'fails') return false;
      if (seconds) await delay(seconds * 1000 * this.conditions.timeScale, undefined, { signal: cancelled });
      await this.namespace.shell(`tar -cGf ${SAVED} --ignore-failed-read -C / home/user`);
      this.savedAt = began;
      return true;
    } catch {
      return false;
    }
  }

  /** What is left of a machine that died is its last save. Only its files can go back in time here. */
  private async fallBack() {
    if (!this.savedAt) return this.destroy();
    this.leave('pausing');
    await this.namespace.shell(`tar -xGpf ${SAVED} -C /`);
    this.state = 'paused';
  }

  private leave(state: 'pausing' | 'gone') {
    clearTimeout(this.deadline);
    this.state = state;
    this.endAt = Date.now();
    this.dropStreams();
  }
}
