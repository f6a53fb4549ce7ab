import * as z from 'zod';
import { shellCommand } from '../../../client/shell-command';
import { messageOf, SandpiperError } from '../../../sandbox/errors';
import { megabytes } from '../../../sandbox/text';
import { VariablesSchema, type Launch } from '../launch';
import type { Peer, PeerCommand } from '../peer';
import { Session, type Answer, type Request } from '../session';
import { capture, type Target } from '../target';
import { AdapterGuard, SANDBOX_FILE } from './guard';

export interface Adapter extends Omit<PeerCommand, 'title'> {
  /** What its `launch` request gets over the user's own properties. */
  overrides?: object;
}

const MOST_TERMINALS = 8;
const LARGEST_SOURCE_BYTES = 16 * 2 ** 20;
/** Our own messages are numbered from here, clear of VS Code's. */
const OWN_SEQ = 2 ** 30;

/** For VS Code or for us, not for the adapter. */
const OWN_PROPERTY = /^(__.*|sandbox|runtime|adapter|preLaunchTask|postDebugTask|internalConsoleOptions)$/;

const MessageSchema = z.discriminatedUnion('type', [
  z.looseObject({ type: z.literal('response'), request_seq: z.number() }),
  z.object({ type: z.literal('event'), event: z.string(), body: z.unknown().optional() }),
  z.object({
    type: z.literal('request'),
    seq: z.number(),
    command: z.string(),
    arguments: z.unknown().optional(),
  }),
]);

const TerminalRequestSchema = z.object({
  args: z.array(z.string()).min(1),
  cwd: z.string().optional(),
  env: VariablesSchema,
  argsCanBeInterpretedByShell: z.boolean().optional(),
});

/** Stands between VS Code and an adapter that runs in the sandbox. No request of the adapter's reaches VS Code. */
export class AdapterSession extends Session {
  private readonly guard: AdapterGuard;
  private readonly waiting = new Map<number, { resolve(answer: Answer): void; reject(error: Error): void }>();
  private peer: Peer | undefined;
  private loss: Error | undefined;
  private ownSeq = OWN_SEQ;

  constructor(
    target: Target,
    launch: Launch,
    private readonly adapter: Adapter,
    onDidEnd: () => void,
  ) {
    super(target, launch, onDidEnd);
    this.guard = new AdapterGuard(target.paths, target.name);
  }

  protected async answer({ seq, command, arguments: args }: Request): Promise<Answer> {
    if (command === 'initialize') {
      this.start();
      return this.ask(seq, command, { ...args, supportsStartDebuggingRequest: false });
    }
    if (command === 'launch') return this.ask(seq, command, this.launchArguments());
    if (command === 'source' && args?.sourceReference === SANDBOX_FILE) return this.readSource(args.source);
    return this.ask(seq, command, this.guard.request(args));
  }

  protected async disconnect(): Promise<unknown> {
    return this.peer && this.ask(this.ownSeq++, 'disconnect', { terminateDebuggee: true });
  }

  private start(): void {
    const title = 'The debug adapter';
    this.peer = this.startPeer({ ...this.adapter, title }, (message) => this.receive(message));
    void this.peer.ended.then((failure) => {
      const early = `${title} in ${this.target.name} exited before it answered. It must speak on stdio.`;
      this.lose(failure ?? (this.waiting.size > 0 ? new SandpiperError('failed', early) : undefined));
    });
  }

  private lose(failure: Error | undefined): void {
    this.loss ??= failure ?? new SandpiperError('failed', 'The debug adapter has exited.');
    this.finish(failure);
    for (const asker of this.waiting.values()) asker.reject(this.loss);
    this.waiting.clear();
  }

  private launchArguments(): object {
    const { paths } = this.target;
    const given = Object.entries(this.launch).filter(([key]) => !OWN_PROPERTY.test(key));
    const cwd = paths.resolve(this.launch.cwd ?? '');
    return { ...Object.fromEntries(given), cwd, ...this.adapter.overrides };
  }

  private ask(seq: number, command: string, args: unknown): Promise<Answer> {
    return new Promise((resolve, reject) => {
      if (this.loss) return reject(this.loss);
      this.waiting.set(seq, { resolve, reject });
      this.peer?.send({ type: 'request', seq, command, arguments: args });
    });
  }

  private receive(received: unknown): void {
    const message = MessageSchema.safeParse(received).data;
    if (message?.type === 'response') {
      this.waiting.get(message.request_seq)?.resolve(this.guard.response(message));
      this.waiting.delete(message.request_seq);
    } else if (message?.type === 'event') {
      // Not passed on as it is, since it can ask for a new session.
      if (message.event === 'terminated') return this.finish();
      const body = this.guard.event(message.event, message.body);
      if (body) this.emit(message.event, body);
    } else if (message) {
      const reply = {
        type: 'response',
        seq: this.ownSeq++,
        request_seq: message.seq,
        command: message.command,
      };
      try {
        this.serve(message.command, message.arguments);
        this.peer?.send({ ...reply, success: true, body: {} });
      } catch (error) {
        this.peer?.send({ ...reply, success: false, message: messageOf(error) });
        this.emit('output', { category: 'console', output: `${messageOf(error)}\n` });
      }
    }
  }

  private serve(command: string, args: unknown): void {
    const refuse = (why: string) =>
      new SandpiperError('refused', `Sandpiper refused the debug adapter's ${command} request: ${why}.`);
    if (command !== 'runInTerminal') throw refuse('it may start nothing on this computer');
    const request = TerminalRequestSchema.safeParse(args).data;
    if (!request) throw refuse('it names no command');
    if (this.programs.size >= MOST_TERMINALS) throw refuse(`${MOST_TERMINALS} terminals run already`);

    const { args: words, cwd, env, argsCanBeInterpretedByShell } = request;
    const argv = argsCanBeInterpretedByShell ? shellCommand(words.join(' '), this.target) : words;
    this.runProgram({ argv, cwd, env }).then(
      ({ code, stopped }) => {
        const early = `The program exited with code ${code} before debugging began. Its terminal may say why.`;
        if (stopped) this.finish();
        else if (code !== 0 && !this.isLaunched) this.lose(new SandpiperError('failed', early));
      },
      (error: Error) => this.lose(error),
    );
  }

  private async readSource(source: unknown): Promise<Answer> {
    const { path } = z.object({ path: z.string() }).parse(source);
    const { posix, name, paths } = this.target;
    const file = paths.resolve(path);
    const argv = posix
      ? ['cat', file]
      : shellCommand(
          `Get-Content -Raw -LiteralPath '${file.replace(/['\u2018-\u201b]/g, '$&$&')}'`,
          this.target,
        );
    const { code, stdout, stderr, isCutOff } = await capture(
      this.target,
      argv,
      LARGEST_SOURCE_BYTES,
      this.stopping,
    );
    if (code === 0 && !isCutOff) return { success: true, body: { content: stdout } };
    const reason = isCutOff ? `It is larger than ${megabytes(LARGEST_SOURCE_BYTES)}.` : stderr.slice(0, 200);
    throw new SandpiperError('failed', `${file} could not be read in ${name}. ${reason}`.trim());
  }
}
