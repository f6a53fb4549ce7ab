import pLimit from 'p-limit';
import { CREATE_STAGES, type Stage, type Step } from '../../../client/dev-container/model';
import { messageOf } from '../../../sandbox/errors';
import { listed } from '../../../sandbox/text';
import { atMost, untilAborted } from '../../../sandbox/waiting';
import type { SandboxPart } from '../../contract/part';
import type { StoredDevContainer } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import { unattended, type Task } from '../../contract/task';
import { runStep, type RunScript } from './run-step';

/** The commands of a start are often servers, so a boot waits for them only this long. */
const START_PATIENCE_MS = 5000;
/** Differs after each start of the container, and not after a pause or a new connection. */
const NAME_START = 'cat /proc/sys/kernel/random/boot_id; sed "s/.*) //" /proc/1/stat | cut -d " " -f 20';

export interface SetUpResult {
  notes: string[];
  /** Why the commands were stopped. The sandbox is usable all the same. */
  failure?: string;
}

interface Uses {
  runScript: RunScript;
  forward: (sandbox: SandboxContext, session: SandboxSession, port: number) => Promise<{ url: string }>;
  blockedSince: (sandbox: SandboxContext, time: number) => string[];
  warn: (message: string) => void;
}

/** A dev container's variables, ports and commands. */
export class Lifecycle implements SandboxPart {
  private readonly oneAtATime = pLimit(1);
  private readonly starting = new Map<SandboxSession, Promise<string | undefined>>();
  private readonly started = new WeakSet<SandboxSession>();
  private forwarding?: Promise<string[]>;

  constructor(
    private readonly sandbox: SandboxContext,
    private readonly uses: Uses,
  ) {}

  /** They are given to each terminal and command, so the engine never sees them. */
  get variables(): Record<string, string> {
    return this.stored?.variables ?? {};
  }

  attach(session: SandboxSession): void {
    if (!this.stored) return;
    void this.forwardPorts(session);
    if (this.nextStep) return;
    // Not awaited: a command waits for the lock, which is held now.
    void this.start(session, false).then((failure) => {
      if (failure && !session.sandbox.closed.aborted) this.uses.warn(`In ${this.sandbox.name}, ${failure}`);
    });
  }

  /** Runs the commands that have not succeeded yet, after the first sync. */
  async setUp(task: Task): Promise<SetUpResult> {
    const { sandbox } = this;
    if (sandbox.firstBoot) await untilAborted(sandbox.firstBoot, task.signal);
    const session = await sandbox.use(task);
    const notes = [...(this.stored?.notes ?? []), ...(await this.forwardPorts(session))];
    const startedAt = Date.now();
    try {
      await untilAborted(
        this.oneAtATime(() => this.create(task)),
        task.signal,
      );
    } catch (error) {
      task.signal.throwIfAborted();
      const blocked = this.uses.blockedSince(sandbox, startedAt);
      const hint = blocked.length > 0 ? ` It was not allowed to reach ${listed(blocked)}.` : '';
      return { notes, failure: `${messageOf(error)}${hint} The commands after it were not run.` };
    }
    let result: SetUpResult = {
      notes: [...notes, 'Its start commands still run. Their output is in its log.'],
    };
    const starting = this.start(session, true).then((failure) => (result = { notes, failure }));
    await untilAborted(atMost(START_PATIENCE_MS, starting), task.signal);
    return result;
  }

  private get stored() {
    return this.sandbox.record.devContainer?.resolved;
  }

  private get nextStep() {
    const step = this.stored?.steps[this.stored.stepsDone];
    return CREATE_STAGES.some((stage) => stage === step?.stage) ? step : undefined;
  }

  private store(change: Partial<StoredDevContainer['resolved']>): Promise<void> {
    return this.sandbox.update(({ devContainer }) => ({
      devContainer: devContainer?.resolved
        ? { ...devContainer, resolved: { ...devContainer.resolved, ...change } }
        : devContainer,
    }));
  }

  private async create(task: Task): Promise<void> {
    for (let step = this.nextStep; step; step = this.nextStep) {
      await runStep(this.uses.runScript, this.sandbox, step, task);
      await this.store({ stepsDone: (this.stored?.stepsDone ?? 0) + 1 });
    }
  }

  /** Returns what failed. While the commands of one start run, they are not run again. */
  private start(session: SandboxSession, isAttaching: boolean): Promise<string | undefined> {
    const stepsOf = (stage: Stage) => this.stored?.steps.filter((step) => step.stage === stage) ?? [];
    const [onStart, onAttach] = [stepsOf('postStartCommand'), stepsOf('postAttachCommand')];
    // A new sandbox's first sync is still to come, and its set-up follows that.
    if (onStart.length + onAttach.length === 0 || this.sandbox.firstBoot) return Promise.resolve(undefined);
    // A script lasts for as long as anything holds its output, such as a server that it left in the background.
    const scripts: Promise<unknown>[] = [];
    const runScript: RunScript = (...args) => {
      const script = this.uses.runScript(...args);
      scripts.push(script);
      return script;
    };
    const runAll = async (steps: Step[]) => {
      for (const step of steps) await runStep(runScript, this.sandbox, step, unattended());
    };
    // A server among them ends with the connection, so the next connection starts it again.
    const remember = async (start: string) => {
      await Promise.allSettled(scripts);
      if (!session.sandbox.closed.aborted) await this.store({ lastStart: start });
    };
    const run = async () => {
      const start = (await session.control(['sh', '-c', NAME_START])).stdout.toString().slice(0, 100);
      if (start === this.stored?.lastStart || this.started.has(session))
        return runAll(isAttaching ? onAttach : []);
      this.started.add(session);
      await runAll([...onStart, ...onAttach]).finally(
        () => void this.sandbox.attempt('note its start', () => remember(start)),
      );
    };
    const starting =
      this.starting.get(session) ??
      run()
        .then(() => undefined, messageOf)
        .finally(() => this.starting.delete(session));
    this.starting.set(session, starting);
    return starting;
  }

  /** Once, so that a port that the user has closed stays closed. Returns a sentence on each. */
  private forwardPorts(session: SandboxSession): Promise<string[]> {
    const ports = this.stored?.ports ?? [];
    if (ports.length > 0 && !session.capabilities.ports.available)
      return Promise.resolve([`This sandbox cannot forward ports. Not forwarded: ${ports.join(', ')}.`]);
    const forward = (port: number) =>
      this.uses.forward(this.sandbox, session, port).then(
        ({ url }) => `Port ${port} is at ${url}.`,
        (error: unknown) => `Port ${port} could not be forwarded: ${messageOf(error)}`,
      );
    return (this.forwarding ??= Promise.all(ports.map(forward)));
  }
}
