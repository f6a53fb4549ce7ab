import pLimit from 'p-limit';
import { connectAgent, type AgentSandbox } from '../../agent/connect';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Operation, Sandbox } from '../../sandbox/provider';
import type { MachineRecord } from './sandbox-folder';
import type { RemoteMachine } from './remote-machine';
import { discardMemory, saveMemory } from './saved-memory';
import { reasonOf, unlessAborted, within } from './waiting';

/** How long a guest may take to put its files on the disk. It may be stuck, and is never trusted to answer. */
const FLUSH_SECONDS = 60;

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

  /** The first link sets the clock, seeds the random numbers and mounts the disk. */
  async greet(): Promise<void> {
    await (await this.#link(!this.record.formatted)).close();
  }

  /** Closes any earlier link. */
  connect(signal: AbortSignal): Promise<Sandbox> {
    // Cutting a greeting short would leave the port in the middle of a frame, so a late link is closed instead.
    const linked = this.#link(false);
    return unlessAborted(linked, signal).catch((error: unknown) => {
      linked.then((agent) => agent.close()).catch(() => {});
      throw error;
    });
  }

  /** On a failure or a cancel, it runs on. */
  async pause(file: string, signal: AbortSignal): Promise<void> {
    // With its files flushed, they are safe even if the saved memory turns out to be of no use.
    const flushed = this.#link(false).then(async (agent) => {
      await agent.files.flush().finally(() => agent.close());
    });
    await unlessAborted(within(FLUSH_SECONDS, flushed, 'The machine is too busy to be paused.'), signal);
    await this.#oneAtATime(() => this.#saveAndEnd(file, signal));
  }

  async stop(): Promise<void> {
    const shutDown = async () => {
      const agent = this.#agent?.closed.aborted === false ? this.#agent : await this.#link(false);
      await agent.shutdown();
      await this.machine.freeze();
    };
    await within(FLUSH_SECONDS, shutDown(), 'It did not answer.').catch((error: unknown) => {
      this.log(`The machine was not shut down in order, so its last writes may be lost. ${messageOf(error)}`);
    });
    await this.machine.end(new SandpiperError('unavailable', 'The machine was stopped.'));
  }

  async #saveAndEnd(file: string, signal: AbortSignal): Promise<void> {
    await this.#agent?.close();
    const paused = new SandpiperError('unavailable', 'The machine was paused.');
    try {
      await saveMemory(file, this.record, async (append) => {
        await this.machine.save(append);
        if (signal.aborted) throw reasonOf(signal);
      });
    } catch (error) {
      // It must not run on while saved memory may be there, to be restored later.
      await discardMemory(file).then(
        () => this.machine.run(),
        () => this.machine.end(paused),
      );
      throw error;
    }
    await this.machine.end(paused);
  }

  #link(newDisk: boolean): Promise<AgentSandbox> {
    return this.#oneAtATime(async () => {
      await this.#agent?.close();
      this.#agent = await connectAgent(this.machine.openLink(), {
        hostname: this.name,
        newDisk,
        diskBytes: this.record.diskBytes,
      });
      return this.#agent;
    });
  }
}
