import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { SandpiperError } from '../sandbox/errors';
import type { Sandbox } from '../sandbox/provider';
import { withAbortListener } from '../sandbox/waiting';
import { AgentConnection } from './connection';
import { answerDatagrams } from './datagrams';
import { i64, str, u32 } from './fields';
import { AgentFiles } from './files';
import { firstRevisionFiles } from './first-revision';
import { attachProcess, spawnProcess } from './process';
import { FRAME, REVISION, VERSION } from './protocol';
import { dial, listen } from './sockets';

/** Anything but zeros may ask an older machine to format its disk. */
const RESERVED = new Uint8Array(9);

export interface AgentSetup {
  hostname: string;
  /** Gives up waiting for the agent's first answer. It has no effect after that. */
  signal?: AbortSignal;
}

export interface AgentSandbox extends Required<
  Omit<Sandbox, 'portUrl' | 'sharedLoopback' | 'lacks' | 'networkBypass'>
> {
  /** Ends every process, and then the link. Throws unless the agent confirmed that its disk is flushed. */
  shutdown(): Promise<void>;
}

/**
 * Greets the agent at the other end of a byte stream, and takes the stream over. It is destroyed when the link
 * closes: without an error only if the agent was left at a frame boundary, ready for another greeting.
 */
export async function connectAgent(stream: Duplex, setup: AgentSetup): Promise<AgentSandbox> {
  const { hostname, signal } = setup;
  const hello = [u32(VERSION), i64(Date.now()), randomBytes(32), RESERVED, str(hostname)];
  const agent = new AgentConnection(stream, [...hello, u32(REVISION)]);
  const cancel = () =>
    agent.fail(new SandpiperError('cancelled', 'Connecting to the sandbox was cancelled.'));
  const { revision, ...greeting } = await withAbortListener(signal, cancel, () => agent.greeting);
  agent.closed.throwIfAborted();

  const files = new AgentFiles(agent, revision >= 2);
  const spawn: Sandbox['spawn'] = (request) => spawnProcess(agent, request);
  return {
    ...greeting,
    closed: agent.closed,
    files: revision > 0 ? files : firstRevisionFiles(files, { spawn, root: greeting.root }),
    spawn,
    attach: (id) => attachProcess(agent, id),
    dial: (port) => dial(agent, port),
    listen: (port, onConnection, options) => listen(agent, port, onConnection, options),
    answerDatagrams: (port, answer) => answerDatagrams(agent, port, answer),
    async close() {
      await agent.disconnect(FRAME.goodbye);
    },
    async shutdown() {
      agent.closed.throwIfAborted();
      const failure = await agent.disconnect(FRAME.shutdown);
      if (failure) throw failure;
    },
  };
}
