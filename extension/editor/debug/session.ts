import * as vscode from 'vscode';
import type { ExecRequest, ExecResult } from '../../client/api';
import { hasCode, messageOf } from '../../sandbox/errors';
import { atMost } from '../../sandbox/waiting';
import { reportError } from '../messages';
import { plainLines } from '../plain-text';
import type { Launch } from './launch';
import { Peer, type PeerCommand } from './peer';
import type { Target } from './target';
import { runInDebugTerminal } from './terminals';

export interface Request {
  seq: number;
  command: string;
  arguments?: Record<string, unknown>;
}

export interface Answer {
  success: boolean;
  message?: string;
  body?: unknown;
}

/** How long a debugger has to clean up, and a finished program to print its last. VS Code waits twice as long. */
const PARTING_MS = 1000;

/** What VS Code talks to. It owns the session's processes, and starts none before the first request. */
export abstract class Session implements vscode.DebugAdapter {
  private readonly messages = new vscode.EventEmitter<vscode.DebugProtocolMessage>();
  readonly onDidSendMessage = this.messages.event;

  private readonly stopPrograms = new AbortController();
  private readonly stopPeers = new AbortController();
  /** Aborts when the session begins to end. */
  protected readonly stopping = this.stopPrograms.signal;
  protected readonly programs = new Set<Promise<unknown>>();
  protected isLaunched = false;
  private readonly peers: Peer[] = [];
  private seq = 0;
  private isFinished = false;
  private ending: Promise<void> | undefined;

  constructor(
    readonly target: Target,
    protected readonly launch: Launch,
    private readonly onDidEnd: () => void,
  ) {}

  get hasBegun(): boolean {
    return this.peers.length > 0;
  }

  protected abstract answer(request: Request): Promise<Answer>;

  /** Tells the debugger that the session is over. */
  protected abstract disconnect(): Promise<unknown>;

  handleMessage(message: vscode.DebugProtocolMessage): void {
    const request = message as Request;
    const answering: Promise<Answer> =
      request.command === 'disconnect' ? this.end().then(() => ({ success: true })) : this.answer(request);
    void answering
      .catch((error: unknown) => ({
        success: false,
        // VS Code shows no error for a response with exactly this message.
        message: this.ending || hasCode(error, 'cancelled') ? 'canceled' : explain(error),
      }))
      .then((answer) => {
        this.isLaunched ||= request.command === 'launch' && answer.success;
        const command = answer.message === 'canceled' ? 'canceled' : request.command;
        this.send({ ...answer, type: 'response', command, request_seq: request.seq });
      });
  }

  /** Settles once every process of the session has ended. */
  end(): Promise<void> {
    return (this.ending ??= this.endProcesses().finally(this.onDidEnd));
  }

  dispose(): void {
    void this.end();
  }

  protected emit(event: string, body?: unknown): void {
    this.send({ type: 'event', event, body });
  }

  /** Has VS Code end the session. Before the launch, the request that fails reports the failure instead. */
  protected finish(failure?: unknown): void {
    if (this.isFinished || this.ending) return;
    this.isFinished = true;
    if (failure && this.isLaunched) reportError(failure);
    if (!failure || this.isLaunched) this.emit('terminated');
  }

  protected startPeer(command: PeerCommand, receive: (message: unknown) => void): Peer {
    const peer = new Peer(this.target, command, this.stopPeers.signal, receive);
    this.peers.push(peer);
    return peer;
  }

  protected runProgram(command: Pick<ExecRequest, 'argv' | 'cwd' | 'env'>): Promise<ExecResult> {
    const { connection, name } = this.target;
    const request = { ...command, name, endsTree: true };
    const running = runInDebugTerminal(connection, this.launch.name, request, this.stopping);
    const forget = () => this.programs.delete(running);
    this.programs.add(running);
    running.then(forget, forget);
    return running;
  }

  private async endProcesses(): Promise<void> {
    const programs = Promise.allSettled(this.programs);
    if (this.isFinished) await atMost(PARTING_MS, programs);
    this.stopPrograms.abort();
    await atMost(PARTING_MS, Promise.allSettled([this.disconnect()]));
    this.stopPeers.abort();
    await Promise.allSettled([...this.programs, ...this.peers.map(({ ended }) => ended)]);
  }

  private send(message: object): void {
    this.messages.fire({ ...message, seq: ++this.seq });
  }
}

export function explain(error: unknown): string {
  return plainLines(messageOf(error).split(/\r?\n/));
}
