// A file beside the guest image that exists while it is being built, or after a failure. It lets only one build
// run, and tells the v86 provider what it is waiting for: extension/providers/v86/image-build.ts reads it.
import { linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import path from 'node:path';
import { isRunning } from './cache.mjs';

/** Enough for the kernel on a slow computer, in a container that is itself emulated. */
const STEP_LIMIT_MS = 2 * 3_600_000;
/** No step of a quick build comes near this. */
const QUICK_STEP_LIMIT_MS = 30 * 60_000;

export class BuildStatus {
  #file;
  #ours;

  constructor(imageFolder) {
    this.#file = `${imageFolder}.build.json`;
  }

  read() {
    try {
      return JSON.parse(readFileSync(this.#file, 'utf8'));
    } catch {
      return undefined;
    }
  }

  /** The status of the build that is running, if one is. */
  running() {
    const status = this.read();
    if (!status || status.failure !== undefined || Date.now() > status.deadline) return undefined;
    // After a reboot, its process id may be another's.
    return isRunning(status.pid) && status.startedAt >= Date.now() - uptime() * 1000 ? status : undefined;
  }

  /** Makes this process the builder, unless there is one. Returns whether it did. */
  claim({ quick, replacesOutdated, log }) {
    if (this.running()) return false;
    mkdirSync(path.dirname(this.#file), { recursive: true });
    this.#ours = { format: 1, pid: process.pid, startedAt: Date.now(), quick, replacesOutdated, log };
    const draft = this.#draft('Starting');
    try {
      if (this.read() && !this.running()) rmSync(this.#file, { force: true });
      linkSync(draft, this.#file);
      return true;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
      if (this.read()) return false;
      renameSync(draft, this.#file);
      return true;
    } finally {
      rmSync(draft, { force: true });
    }
  }

  report(step) {
    renameSync(this.#draft(step), this.#file);
  }

  fail(failure) {
    this.#ours.failure = failure;
    this.report('Failed');
  }

  succeed() {
    rmSync(this.#file, { force: true });
  }

  #draft(step) {
    const draft = `${this.#file}.${process.pid}`;
    const deadline = Date.now() + (this.#ours.quick ? QUICK_STEP_LIMIT_MS : STEP_LIMIT_MS);
    writeFileSync(draft, JSON.stringify({ ...this.#ours, step, deadline }));
    return draft;
  }
}
