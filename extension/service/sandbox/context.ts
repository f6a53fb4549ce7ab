import type { Capability } from '../../sandbox/capabilities';
import { untilAborted } from '../../sandbox/waiting';
import type { RecordChange } from '../contract/record';
import type { LockedSandbox, SandboxContext } from '../contract/sandbox-context';
import { unattended } from '../contract/task';
import { TREE_VARIABLE } from '../processes/process-table';
import { requireCapability } from './capabilities';
import type { SandboxController } from './controller';
import { wake } from './operations/connect';
import { pause } from './operations/pause';
import { frozenFor } from './state';

/** A controller as features see it. */
export class ControllerContext implements SandboxContext {
  readonly #sandbox: SandboxController;

  constructor(sandbox: SandboxController) {
    this.#sandbox = sandbox;
  }

  get name() {
    return this.#sandbox.name;
  }
  get folder() {
    return this.#sandbox.folder;
  }
  get ref() {
    return this.#sandbox.ref;
  }
  get provider() {
    return this.#sandbox.provider;
  }
  get record() {
    return this.#sandbox.record;
  }
  get environment() {
    return this.#sandbox.access.ownEnvironment;
  }
  get gone() {
    return this.#sandbox.gone;
  }
  get busy() {
    return this.#sandbox.busy;
  }
  get frozenFor() {
    return frozenFor(this.#sandbox.state);
  }
  get firstBoot() {
    return this.#sandbox.firstBoot?.done;
  }
  get session() {
    return this.#sandbox.session;
  }
  get readySession() {
    return this.busy ? undefined : this.#sandbox.openSession;
  }
  get lastUsed() {
    return this.#sandbox.lastUsed;
  }
  get expiresAt() {
    return this.#sandbox.expiresAt;
  }
  get tree() {
    return this.#sandbox.tree;
  }
  get jobs() {
    return this.#sandbox.jobs;
  }
  get log() {
    return this.#sandbox.log;
  }

  readonly touch = () => void (this.#sandbox.lastUsed = Date.now());
  readonly changed = () => this.#sandbox.host.onDidChange();
  readonly update = (change: RecordChange) => this.#sandbox.update(change);
  readonly unlocked = () => this.#sandbox.unlocked();
  readonly attempt = (what: string, step: () => unknown) => this.#sandbox.attempt(what, step);
  readonly require = (capability: Capability, action: string) =>
    requireCapability(this.#sandbox, capability, action);

  async use(task = unattended()) {
    const waking = () => this.#sandbox.exclusively((lock) => wake(lock, task));
    return this.readySession ?? untilAborted(waking(), task.signal);
  }

  exclusively<T>(work: (locked: LockedSandbox) => Promise<T>, signal?: AbortSignal) {
    return this.#sandbox.exclusively(
      (lock) => work({ wake: (task) => wake(lock, task), pause: () => pause(lock, unattended()) }),
      signal,
    );
  }

  async renew() {
    const renewal = await this.#sandbox.provider.renew?.(this.ref);
    if (!renewal) return undefined;
    this.#sandbox.expiresAt = renewal.expiresAt;
    this.changed();
    return renewal.warning;
  }

  variablesFor(job: string): Record<string, string> {
    const given = this.#sandbox.parts.flatMap(({ variables = {} }) => Object.entries(variables));
    return { ...Object.fromEntries(given), [TREE_VARIABLE]: `${this.tree}/${job}` };
  }
}
