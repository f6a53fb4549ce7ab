// What VS Code's Node debugger may hear from an inspector in a sandbox. It takes its target for a process of this
// computer, and trusts it. docs/debugging.md lists what it would do.
import * as z from 'zod';
import type { PathMap } from '../path-map';
import { harmlessUrl } from './script-urls';
import { inlineSourceMap, type ReadFile } from './source-maps';

/** The debugger does no more with these than show them. */
const SHOWN_EVENTS = new Set([
  'Debugger.breakpointResolved',
  'Debugger.paused',
  'Debugger.resumed',
  'HeapProfiler.addHeapSnapshotChunk',
  'Runtime.consoleAPICalled',
  'Runtime.exceptionThrown',
  'Runtime.executionContextCreated',
  'Runtime.executionContextDestroyed',
  'Runtime.executionContextsCleared',
]);

/** Each gets a session. */
const MOST_WORKERS = 64;

const MessageSchema = z.union([
  z.object({ id: z.int(), error: z.object({ code: z.number(), message: z.string() }) }),
  z.object({ id: z.int(), result: z.record(z.string(), z.unknown()) }),
  z.object({ method: z.string(), params: z.record(z.string(), z.unknown()).default({}) }),
]);

const ScriptSchema = z.object({
  scriptId: z.string(),
  url: z.string(),
  startLine: z.int().min(0).max(1_000_000).catch(0),
  startColumn: z.int(),
  endLine: z.int(),
  endColumn: z.int(),
  executionContextId: z.int(),
  hash: z.string(),
  hasSourceURL: z.boolean().optional(),
  embedderName: z.string().optional(),
  isModule: z.boolean().optional(),
  scriptLanguage: z.string().optional(),
  sourceMapURL: z.string().optional(),
});

const WorkerSchema = z.object({
  sessionId: z.string().regex(/^\d{1,10}$/),
  workerInfo: z.object({ title: z.string() }).optional(),
  message: z.string().optional(),
});

const ProcessSchema = z.object({ value: z.object({ processId: z.unknown().nonoptional() }) });

/** A session's name is part of its configuration, where VS Code would run a `${command:…}`. */
export function sessionName(title: string): string {
  return title.slice(0, 80).replace(/[^\p{L}\p{N} .@[\]_-]/gu, '_');
}

export class InspectorGuard {
  private readonly workers = new Set<string>();

  /** Without `read`, source maps are left out. */
  constructor(
    private readonly paths: PathMap,
    private readonly read: ReadFile | undefined,
  ) {}

  /** The message to pass on in place of this one, if any. Throws if it is not the protocol. */
  async filter(text: string): Promise<string | undefined> {
    const message = MessageSchema.safeParse(JSON.parse(text)).data;
    if (!message) return undefined;
    if ('error' in message) return JSON.stringify(withoutLinks(message));
    if ('result' in message) return JSON.stringify({ id: message.id, result: checkedResult(message.result) });
    const params = await this.event(message.method, message.params);
    return params && JSON.stringify({ method: message.method, params });
  }

  private async event(method: string, params: object): Promise<object | undefined> {
    if (SHOWN_EVENTS.has(method)) return params;
    if (method === 'Debugger.scriptParsed' || method === 'Debugger.scriptFailedToParse')
      return this.script(ScriptSchema.parse(params));
    return method.startsWith('NodeWorker.') ? this.worker(method, WorkerSchema.parse(params)) : undefined;
  }

  private async script({ sourceMapURL, ...script }: z.infer<typeof ScriptSchema>): Promise<object> {
    const url = harmlessUrl(script.url, this.paths);
    // As in VS Code itself, packages are stepped through as they were published.
    const read = /^node:|[\\/]node_modules[\\/]/.test(script.url) ? undefined : this.read;
    return {
      ...script,
      url,
      // The debugger then sets breakpoints by the script's id, and not by a URL that Node does not know.
      hasSourceURL: script.hasSourceURL || url !== script.url,
      sourceMapURL:
        sourceMapURL && read && (await inlineSourceMap(script.url, sourceMapURL, this.paths, read)),
    };
  }

  private async worker(method: string, event: z.infer<typeof WorkerSchema>): Promise<object | undefined> {
    const { sessionId, workerInfo, message } = event;
    if (method === 'NodeWorker.attachedToWorker') {
      if (this.workers.size >= MOST_WORKERS || this.workers.has(sessionId))
        throw new Error(`It has more than ${MOST_WORKERS} worker threads.`);
      this.workers.add(sessionId);
      const title = sessionName(workerInfo?.title ?? 'Worker');
      return { sessionId, workerInfo: { workerId: sessionId, type: 'worker', title, url: '' } };
    }
    if (method === 'NodeWorker.detachedFromWorker')
      return this.workers.delete(sessionId) ? { sessionId } : undefined;
    if (method !== 'NodeWorker.receivedMessageFromWorker' || !this.workers.has(sessionId)) return undefined;
    const passed = await this.filter(message ?? '');
    return passed === undefined ? undefined : { sessionId, message: passed };
  }
}

function checkedResult(result: Record<string, unknown>): object {
  // The debugger asks for the process's id, and on Stop kills the process of that id on this computer.
  if (ProcessSchema.safeParse(result.result).success) return { result: { type: 'undefined' } };
  return result.exceptionDetails ? withoutLinks(result) : result;
}

/** A failure may be shown in a notification, where `[text](command:…)` is a link. */
function withoutLinks(failure: object): object {
  return JSON.parse(JSON.stringify(failure).replaceAll('](', ']\u200b(')) as object;
}
