import { PassThrough } from 'node:stream';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import { planLaunch } from '../../sandbox/launch';
import { LaunchOutput } from '../../sandbox/launch-output';
import type { SpawnRequest } from '../../sandbox/process';
import { printable } from '../../sandbox/text';
import { ANSWER_MARK, AWAIT, HAND_OVER, START } from './command-scripts';
import { DaytonaProcess } from './process';
import { exportLines, type DaytonaSession } from './session';
import type { Workspace } from './workspace';

const KILLED = -1;

/** A program without input, whose output arrives at its end. The service builds the rest on top of this. */
export class Command extends DaytonaProcess {
  /** Its folder in the sandbox. */
  readonly id: string;
  readonly stdin = new PassThrough().resume();
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  private following = true;
  private awaited: 'code' | 'done' = 'code';

  constructor(
    session: DaytonaSession,
    closed: AbortSignal,
    /** Folders that the next command removes, which spares a round trip. */
    private readonly spent: Set<string>,
  ) {
    super(session, closed);
    this.id = session.newPath();
  }

  async start(request: SpawnRequest, { root, path }: Workspace): Promise<void> {
    const argv = ['/bin/sh', '-c', HAND_OVER, 'sh', this.id, ...request.argv];
    const launch = planLaunch({ ...request, argv }, { root });
    const env = {
      SANDPIPER_VARIABLES: exportLines({ PATH: path, ...launch.env }),
      SANDPIPER_SPENT: [...this.spent].join(' '),
    };
    this.spent.clear();
    const answer = await this.session.run(START, { args: [this.id, ...launch.argv], env });
    const mark = answer.lastIndexOf(ANSWER_MARK);
    if (mark < 0) throw cannotRun(answer);
    const output = new LaunchOutput(launch);
    output.stdout.end(answer.slice(0, mark));
    output.stderr.end();
    this.pid = await output.started();
    this.follow(answer).catch((error: unknown) => {
      // Nobody could learn of its end any more. The next link kills it.
      if (!this.following) return;
      this.session.close(new SandpiperError('unavailable', messageOf(error)));
    });
  }

  async resize(): Promise<void> {}

  protected release(): void {
    if (!this.following) return;
    this.following = false;
    this.stdout.end();
    this.stderr.end();
    this.spent.add(this.id);
  }

  private async follow(first: string): Promise<void> {
    let answer = first;
    while (this.following && !this.take(answer)) {
      answer = await this.session.run(AWAIT, { args: [this.id, this.awaited], repeatable: true });
    }
    this.detach();
  }

  /** Whether that was the last answer. */
  private take(answer: string): boolean {
    const [, code, state, stdout = '', stderr = '', end] = answer
      .slice(answer.lastIndexOf(ANSWER_MARK))
      .split(':', 6);
    const done = state === 'done' && end !== undefined;
    if (!done && state !== 'open') throw cannotRun(answer);
    if (code || done) {
      this.awaited = 'done';
      this.exited(/^\d{1,3}$/.test(code ?? '') ? Number(code) : KILLED);
    }
    if (!done) return false;
    this.stdout.write(Buffer.from(stdout, 'base64'));
    this.stderr.write(Buffer.from(stderr, 'base64'));
    return true;
  }
}

function cannotRun(answer: string): SandpiperError {
  return new SandpiperError(
    'failed',
    `The sandbox could not run a command (${printable(answer.slice(-300).trim())}). Check that its /tmp is writable and has room.`,
  );
}
