import { randomUUID } from 'node:crypto';
import { Readable, Writable } from 'node:stream';
import { SandpiperError } from '../sandbox/errors';
import { checkedPath } from '../sandbox/paths';
import type { ProcessEnd, SandboxProcess, SpawnRequest, TerminalSize } from '../sandbox/process';
import { untilAborted } from '../sandbox/waiting';
import type { ChannelKind } from './channel';
import type { AgentConnection } from './connection';
import { type Fields, list, str, u16, u8 } from './fields';
import type { Inflow, Outflow } from './flow';
import {
  BULK_WINDOW,
  FRAME,
  INPUT_WINDOW,
  MAX_SPAWN_PAYLOAD,
  SIGNAL_NUMBERS,
  TERMINAL_WINDOW,
  violation,
} from './protocol';

const COMMAND = { type: FRAME.spawn, window: BULK_WINDOW, inputCredit: INPUT_WINDOW, hasErrorStream: true };
const TERMINAL = { type: FRAME.spawn, window: TERMINAL_WINDOW, inputCredit: INPUT_WINDOW };
const ATTACHED = { type: FRAME.attach, window: TERMINAL_WINDOW, inputCredit: 0 };

export async function spawnProcess(agent: AgentConnection, request: SpawnRequest): Promise<SandboxProcess> {
  const { argv, cwd = '', env = {}, terminal, signal } = request;
  signal?.throwIfAborted();
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  if (argv.length === 0 || [...argv, ...variables].some((text) => text.includes('\0'))) {
    throw new SandpiperError('usage', 'A command needs a program, and no NUL in its arguments or variables.');
  }
  const id = randomUUID();
  const size = terminal ? encodeSize(terminal) : [u16(0), u16(0)];
  const fields = Buffer.concat([...size, str(id), str(checkedPath(cwd)), list(argv), list(variables)]);
  if (fields.length + 4 > MAX_SPAWN_PAYLOAD) {
    throw new SandpiperError('usage', 'The command and its variables exceed 1 MiB. Pass the data on stdin.');
  }
  const starting = openProcess(agent, terminal ? TERMINAL : COMMAND, id, fields);
  return signal ? unlessCancelled(starting, signal) : starting;
}

/** Gives up at once, even on an agent that hangs, and kills the process as soon as there is one. */
function unlessCancelled(starting: Promise<SandboxProcess>, signal: AbortSignal): Promise<SandboxProcess> {
  return untilAborted(starting, signal).catch((error: unknown) => {
    const kill = async (process: SandboxProcess) => {
      await process.signal('SIGKILL');
      process.dispose();
    };
    starting.then(kill).catch(() => undefined);
    throw error;
  });
}

export function attachProcess(agent: AgentConnection, id: string): Promise<SandboxProcess> {
  return openProcess(agent, ATTACHED, id, str(id));
}

async function openProcess(
  agent: AgentConnection,
  kind: ChannelKind,
  id: string,
  request: Buffer,
): Promise<SandboxProcess> {
  let stage: 'starting' | 'running' | 'exited' = 'starting';
  let start!: (pid: number) => void;
  let end!: (end: ProcessEnd) => void;
  const started = new Promise<number>((resolve) => (start = resolve));
  const ended = new Promise<ProcessEnd>((resolve) => (end = resolve));

  const intercept = (type: number, fields: Fields): boolean => {
    if (type === FRAME.started && stage === 'starting') {
      stage = 'running';
      start(parsePid(fields));
      return true;
    }
    if (type === FRAME.exit && stage === 'running') {
      stage = 'exited';
      end(fields.flag() ? { kind: 'signal', number: fields.u32() } : { kind: 'exit', code: fields.u32() });
      return true;
    }
    return false;
  };
  const channel = agent.open({ ...kind, intercept }, request);
  void channel.closed.then(() => end({ kind: 'lost' }));

  const pid = await Promise.race([started, channel.closed]);
  if (typeof pid !== 'number') {
    if (!pid) agent.fail(violation('a process was closed before it started'));
    throw pid ?? agent.closed.reason;
  }
  return {
    id,
    pid,
    ended,
    stdin: writableOver(channel.input, kind === ATTACHED || kind === TERMINAL),
    stdout: readableOver(channel.output),
    stderr: readableOver(channel.errors),
    resize: async (size) => channel.send(FRAME.resize, ...encodeSize(size)),
    signal: async (name) => channel.send(FRAME.signal, u8(SIGNAL_NUMBERS[name])),
    dispose: () => channel.cancel(),
  };
}

/** Groups 0 and 1 stand for many processes, so no caller may be handed them to signal. */
function parsePid(fields: Fields): number {
  const pid = fields.u32();
  if (pid <= 1) throw violation(`a process has the id ${pid}`);
  return pid;
}

function encodeSize({ columns, rows }: TerminalSize): Buffer[] {
  return [columns, rows].map((cells) => u16(Math.min(Math.max(cells, 1), 0xffff)));
}

function writableOver(outflow: Outflow, isTerminal: boolean): Writable {
  return new Writable({
    writev(chunks: { chunk: Buffer }[], done) {
      const bytes =
        chunks.length === 1 && chunks[0] ? chunks[0].chunk : Buffer.concat(chunks.map(({ chunk }) => chunk));
      void outflow
        .write(bytes)
        .then(() => outflow.flush())
        .then(() => done());
    },
    final(done) {
      if (isTerminal) done();
      else void outflow.end().then(() => done());
    },
  });
}

function readableOver(inflow: Inflow): Readable {
  return new Readable({
    // The window is the buffer. A second one would only put more between a flood and its Ctrl-C.
    highWaterMark: 0,
    read() {
      void inflow.read().then((bytes) => this.push(bytes ?? null));
    },
  });
}
