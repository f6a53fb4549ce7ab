import pLimit from 'p-limit';
import { connectAgent, type AgentSandbox } from '../../agent/connect';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Operation, Sandbox } from '../../sandbox/provider';
import { cancellationOf, untilCancelled, within } from '../../sandbox/waiting';
import type { MachineFiles, MachineRecord } from './sandbox-folder';
import { configureNetwork } from './relay';
import type { RemoteMachine } from './remote-machine';
import { discardMemory, saveMemory } from './saved-memory';
import { copySparsely } from './sparse-copy';

/** How long a guest may take over a request, such as a flush. It may be stuck. */
const ANSWER_MS = 60_000;

/** A sandbox whose machine runs. The guest has one port, so it has one link at a time. */
export class RunningMachine {
  readonly #oneAtATime = pLimit(1);
  #agent: AgentSandbox | undefined;

  constructor(
    readonly machine: RemoteMachine,
    private readonly name: string,
    private readonly record: MachineRecord,
    private readonly log: Operation['log'],
  ) {}

  /** The first link sets the clock, seeds the random numbers, and mounts the disk unless it is mounted. */
  async greet(): Promise<void> {
    await (await this.#link()).close();
  }

  /** Closes any earlier link. */
  connect(signal: AbortSignal): Promise<Sandbox> {
    // Cutting a greeting short would leave the port in the middle of a frame, so a late link is closed instead.
    const linked = this.#link();
    return untilCancelled(linked, signal).catch((error: unknown) => {
      linked.then((agent) => agent.close()).catch(() => {});
      throw error;
    });
  }

  /** A guest that cannot do this is still of use. */
  async joinNetwork(): Promise<void> {
    const agent = await this.#link();
    const configuring = configureNetwork(agent, this.record.identity);
    if (!(await within(ANSWER_MS, configuring, 'Too slow.').catch(() => false))) {
      this.log("The machine's network card could not be set up.");
    }
    await agent.close();
  }

  /** On a failure or a cancel, it runs on. */
  pause(file: string, signal: AbortSignal): Promise<void> {
    return this.#atRest(signal, async () => {
      const paused = new SandpiperError('unavailable', 'The machine was paused.');
      try {
        await this.#save(file, signal);
      } catch (error) {
        // It must not run on while saved memory may be there, to be restored later.
        await discardMemory(file).then(
          () => this.machine.run(),
          () => this.machine.end(paused),
        );
        throw error;
      }
      await this.machine.end(paused);
    });
  }

  /** Copies its memory and its disk as of one moment, and runs on. */
  copyTo(copy: MachineFiles, disk: string, signal: AbortSignal): Promise<void> {
    return this.#atRest(signal, async () => {
      try {
        await this.#save(copy.memory, signal);
        await copySparsely(disk, copy.disk, signal);
      } finally {
        await this.machine.run();
      }
    });
  }

  async stop(): Promise<void> {
    const shutDown = async () => {
      const agent = this.#agent?.closed.aborted === false ? this.#agent : await this.#link();
      await agent.shutdown();
      await this.machine.freeze();
    };
    await within(ANSWER_MS, shutDown(), 'It did not answer.').catch((error: unknown) => {
      this.log(`The machine was not shut down in order, so its last writes may be lost. ${messageOf(error)}`);
    });
    await this.machine.end(new SandpiperError('unavailable', 'The machine was stopped.'));
  }

  /** Does the work with the guest's files flushed, so that they are safe even without its memory, and no link open. */
  async #atRest(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const flushed = this.#link().then((agent) => agent.files.flush().finally(() => agent.close()));
    await untilCancelled(within(ANSWER_MS, flushed, 'The machine is too busy to be saved.'), signal);
    await this.#oneAtATime(async () => {
      await this.#agent?.close();
      await work();
    });
  }

  /** Leaves it frozen. */
  #save(file: string, signal: AbortSignal): Promise<void> {
    return saveMemory(file, this.record, async (append) => {
      await this.machine.save(append);
      if (signal.aborted) throw cancellationOf(signal);
    });
  }

  #link(): Promise<AgentSandbox> {
    return this.#oneAtATime(async () => {
      await this.#agent?.close();
      this.#agent = await connectAgent(this.machine.openLink(), { hostname: this.name });
      return this.#agent;
    });
  }
}
