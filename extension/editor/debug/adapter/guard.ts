// What VS Code may hear from an adapter in a sandbox. It would open any path that one names, follow a `command:` link
// in its texts, and pass its own events to other extensions, some of which then start sessions.
import * as z from 'zod';
import type { PathMap } from '../path-map';
import { plain } from '../../plain-text';

/** The reference of every file that opens from the sandbox. Their paths tell them apart. */
export const SANDBOX_FILE = 2 ** 31 - 1;

const EVENTS = new Set([
  ...['initialized', 'capabilities', 'stopped', 'continued', 'exited', 'thread', 'output', 'breakpoint'],
  ...['module', 'loadedSource', 'invalidated', 'memory', 'progressStart', 'progressUpdate', 'progressEnd'],
]);

/** Without these, Stop and Restart end the session's processes, and a restart syncs. */
const WITHHELD = new Set([
  'supportsRestartRequest',
  'supportsTerminateRequest',
  'supportTerminateDebuggee',
  'supportSuspendDebuggee',
]);

/** Each side installs its own packages, so a local file of the same name may hold other text. */
const INSTALLED = /[\\/](site-packages|node_modules)[\\/]/;

const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);

const SourceSchema = z.object({
  name: lenient(z.string()),
  path: lenient(z.string()),
  sourceReference: lenient(z.int().positive()),
  presentationHint: lenient(z.string()),
  origin: lenient(z.string()),
  adapterData: z.unknown().optional(),
});

const FailureSchema = z.object({
  message: lenient(z.string()),
  body: lenient(
    z.object({
      error: z.object({
        format: z.string(),
        variables: lenient(z.record(z.string(), z.string())),
        showUser: lenient(z.boolean()),
      }),
    }),
  ),
});

const LONGEST_FAILURE = 10_000;

export class AdapterGuard {
  constructor(
    private readonly paths: PathMap,
    private readonly sandbox: string,
  ) {}

  /** The body to pass on, if the event may pass. */
  event(event: string, body: unknown): object | undefined {
    if (!EVENTS.has(event)) return undefined;
    const passed: Record<string, unknown> = { ...(this.clean(body) as object) };
    if (passed.category === 'telemetry') return undefined;
    // An important one is shown as a notification.
    if (passed.category === 'important') passed.category = 'console';
    return passed;
  }

  response(response: Record<string, unknown>): { success: boolean; message?: string; body?: unknown } {
    if (response.success === true) return { success: true, body: this.clean(response.body) };
    const { message = 'The debug adapter gave no reason.', body } = FailureSchema.parse(response);
    const { format = message, variables = {}, showUser } = body?.error ?? {};
    const filled = format
      .slice(0, LONGEST_FAILURE)
      .replace(/\{(\w+)\}/g, (whole, name: string) =>
        Object.hasOwn(variables, name) ? String(variables[name]).slice(0, LONGEST_FAILURE) : whole,
      );
    const text = inert(filled.slice(0, LONGEST_FAILURE));
    return { success: false, message: text, body: body && { error: { id: 0, format: text, showUser } } };
  }

  /** A request's arguments, with the path that the adapter knows its source by. */
  request(args: Record<string, unknown> | undefined): Record<string, unknown> | undefined {
    const source = SourceSchema.loose().safeParse(args?.source).data;
    if (source?.path === undefined) return args;
    if (source.sourceReference === SANDBOX_FILE) return { ...args, source: { path: source.path } };
    return source.sourceReference
      ? args
      : { ...args, source: { ...source, path: this.paths.toSandbox(source.path) } };
  }

  /** By key and at any depth, so that it does not matter what a message claims to be. */
  private clean(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.clean(item));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).filter(([key]) => key !== '__proto__' && !WITHHELD.has(key));
    return Object.fromEntries(entries.map(([key, part]) => [key, this.cleanField(key, part)]));
  }

  private cleanField(key: string, value: unknown): unknown {
    if (key === 'source' || key === 'location') return this.source(value);
    if (key === 'sources') return Array.isArray(value) ? value.flatMap((one) => this.source(one) ?? []) : [];
    if (key === 'message' || key === 'title') return typeof value === 'string' ? inert(value) : undefined;
    return this.clean(value);
  }

  /** Either a file of the folder, or a reference, for which VS Code opens nothing but asks the session. */
  private source(value: unknown): object | undefined {
    const source = SourceSchema.safeParse(value).data;
    if (!source || source.sourceReference) return source;
    // VS Code would take a name for the path.
    if (!source.path) return undefined;
    const path = this.paths.resolve(source.path);
    const copy = INSTALLED.test(path) ? undefined : this.paths.localCopy(path);
    if (copy?.kind === 'file') return { ...source, path: copy.path };
    return { ...source, path, sourceReference: SANDBOX_FILE, origin: `in ${this.sandbox}` };
  }
}

function inert(text: string): string {
  return text.replace(/[^\r\n\t]+/g, plain);
}
