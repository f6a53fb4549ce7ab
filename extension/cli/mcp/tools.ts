// What the tools have in common.
import path from 'node:path';
import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { ServerNotification, ServerRequest } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { SandboxInfo } from '../../client/api';
import type { ServiceClient } from '../../client/service-client';
import { workspacePath } from '../workspace-path';
import type { Allowance } from './allowance';
import type { Offers } from './offers';

export interface Toolbox {
  server: McpServer;
  allowance: Allowance;
  offers: Offers;
  /** Throws unless the agent may use that sandbox. */
  open: (sandbox: string | undefined) => Promise<Opened>;
}

export interface Opened {
  client: ServiceClient;
  name: string;
  info: SandboxInfo;
}

export type Request = RequestHandlerExtra<ServerRequest, ServerNotification>;

const PROGRESS_MS = 5000;

export const sandbox = z
  .string()
  .optional()
  .describe("The sandbox's name. By default, the newest that you have used.");
export const givenPath = z.string().describe('Relative to the workspace, or below /workspace.');

export const READ_ONLY = { readOnlyHint: true };

/** Programs read the first text, so what is only advice comes after it. */
export function answer(text: string, ...notes: string[]) {
  return { content: [text, ...notes.filter(Boolean)].map((text) => ({ type: 'text' as const, text })) };
}

/** Many clients give up on a call after a minute, unless they hear of its progress. */
export async function withProgress<T>({ _meta, sendNotification }: Request, work: Promise<T>): Promise<T> {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return work;
  let progress = 0;
  const timer = setInterval(() => {
    const params = { progressToken, progress: ++progress };
    sendNotification({ method: 'notifications/progress', params }).catch(() => undefined);
  }, PROGRESS_MS);
  return work.finally(() => clearInterval(timer));
}

/** `/workspace` stands for the workspace, also in a sandbox that has it elsewhere. */
export function pathIn({ info }: Opened, given: string): string {
  const normal = path.posix.normalize(given);
  const root = [info.root, '/workspace'].find((one) => one && `${normal}/`.startsWith(`${one}/`));
  return workspacePath(root ? `.${normal.slice(root.length)}` : given);
}
