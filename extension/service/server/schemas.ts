// What a client may send. Both ends are ours, but they may be of different versions.
import * as z from 'zod';
import type { ServiceCalls } from '../../client/api';
import type { Hello, StreamInput, StreamRequest } from '../../client/wire';
import { CAPABILITIES } from '../../sandbox/capabilities';
import { SandpiperError } from '../../sandbox/errors';
import { SIGNAL_NAMES } from '../../sandbox/process';
import { firstIssue } from '../../sandbox/stored';
import { TOOLS } from '../../sandbox/tools';
import { ProviderOptionsSchema, SyncOptionsSchema, TerminalSizeSchema } from '../registry/record';
import type { ArgumentSchemas } from './handlers';
import { WORK_ARGUMENTS } from './work-calls';

/** A timer overflows at 2^31 ms. */
const LONGEST_TIMEOUT_SECONDS = 24 * 24 * 3600;

const text = z.string();
const texts = z.array(text);
const flag = z.boolean();
const variables = z.record(text, text);
const task = text.optional();
const side = z.enum(['local', 'sandbox']);

const BootRequest = z
  .object({
    name: text,
    provider: text,
    options: ProviderOptionsSchema,
    defaults: ProviderOptionsSchema,
    sync: SyncOptionsSchema.partial({ mode: true, watch: true }),
    transport: z.enum(['auto', 'base64']),
    disabledCapabilities: z.array(z.enum(CAPABILITIES)),
    idleMinutes: z.number().nonnegative(),
    allowedHosts: texts,
    onlyIsolated: flag,
    exact: flag,
    adopt: text,
    from: text,
  })
  .partial();

const Loss = z.object({
  kind: z.enum(['unsynced', 'skipped', 'repositories', 'files', 'programs', 'unknown', 'ignored']),
  summary: text,
  items: texts,
  blocking: flag,
});

const DestroyRequest = z
  .object({ identity: text, accepted: z.array(Loss), endPrograms: flag, force: flag, deleteAdopted: flag })
  .partial();

export const HelloSchema: z.ZodType<Hello> = z.object({
  id: text,
  installation: text,
  environment: variables,
  hostsPages: flag,
  answers: flag,
  followsState: flag,
});

export const CALL_ARGUMENTS: ArgumentSchemas<ServiceCalls> = {
  ...WORK_ARGUMENTS,
  status: z.tuple([]),
  stop: z.tuple([]),
  retire: z.tuple([]),
  setKeys: z.tuple([variables]),
  providers: z.tuple([]),
  checkOptions: z.tuple([text, ProviderOptionsSchema]),
  examine: z.tuple([text, ProviderOptionsSchema, z.array(z.enum(TOOLS))]),
  templates: z.tuple([]),
  saveTemplate: z.tuple([text, text, flag, task]),
  removeTemplate: z.tuple([text]),
  state: z.tuple([]),
  adoptable: z.tuple([text, ProviderOptionsSchema]),
  boot: z.tuple([BootRequest, task]),
  pause: z.tuple([text, task]),
  resume: z.tuple([text, ProviderOptionsSchema.optional(), task]),
  losses: z.tuple([text, task]),
  destroy: z.tuple([text, DestroyRequest, task]),
  dismissTombstone: z.tuple([text]),
  cancel: z.tuple([text]),
  prepareForReload: z.tuple([]),
  log: z.tuple([text.optional()]),
  diagnostics: z.tuple([]),
  createTerminal: z.tuple([text, text.optional()]),
  closeTerminal: z.tuple([text]),
  signalTerminal: z.tuple([text, z.enum(SIGNAL_NAMES)]),
  sync: z.tuple([text, z.enum(['accept-deletions', 'restore']).optional(), task]),
  changes: z.tuple([text, flag.optional()]),
  decide: z.tuple([text, side, z.array(z.object({ path: text, version: text.optional() }))]),
  undo: z.tuple([text, texts.optional()]),
  exportFiles: z.tuple([text, text, texts.optional(), task]),
  keep: z.tuple([text, texts]),
  stat: z.tuple([text, text]),
  readFolder: z.tuple([text, text]),
  makeFolder: z.tuple([text, text]),
  remove: z.tuple([text, text, flag]),
  move: z.tuple([text, text, text, flag]),
  watchFiles: z.tuple([text, flag]),
};

const ExecRequest = z.object({
  name: text,
  argv: texts,
  cwd: text.optional(),
  env: variables.optional(),
  timeoutSeconds: z.number().positive().max(LONGEST_TIMEOUT_SECONDS).optional(),
  terminal: TerminalSizeSchema.optional(),
  sync: flag.optional(),
});

export const StreamRequestSchema: z.ZodType<StreamRequest> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('exec'), request: ExecRequest, task: text }),
  // A size that makes no sense is as good as none, and no reason to refuse a terminal.
  z.object({ kind: z.literal('terminal'), id: text, size: TerminalSizeSchema.optional().catch(undefined) }),
  z.object({ kind: z.literal('read'), name: text, path: text }),
  z.object({ kind: z.literal('version'), name: text, path: text, side, version: text }),
  z.object({
    kind: z.literal('write'),
    name: text,
    path: text,
    size: z.int(),
    create: flag,
    overwrite: flag,
  }),
  z.object({ kind: z.literal('page'), ticket: text }),
]);

export const StreamInputSchema: z.ZodType<StreamInput> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('data'), data: z.instanceof(Uint8Array) }),
  z.object({ kind: z.literal('end') }),
  z.object({ kind: z.literal('resize'), size: TerminalSizeSchema }),
  z.object({ kind: z.literal('restart') }),
]);

export function parseRequest<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new SandpiperError(
    'usage',
    `Wrong value for ${what}: ${firstIssue(result.error).replace(/^\d+[.:] ?/, '')}.`,
  );
}
