import * as z from 'zod';
import { DevContainerSchema, SettingsSchema } from '../../client/dev-container/model';
import { CAPABILITIES } from '../../sandbox/capabilities';
import type { StoredFormat } from '../../sandbox/stored';
import { SYNC_MODES } from '../../sandbox/sync';

export const ProviderOptionsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));

const Dimension = z.int().min(1).max(4096);
export const TerminalSizeSchema = z.object({ columns: Dimension, rows: Dimension });

const Limit = z.number().positive();
export const SyncOptionsSchema = z.object({
  folder: z.string(),
  mode: z.enum(SYNC_MODES),
  watch: z.boolean(),
  include: z.array(z.string()).optional(),
  limits: z
    .object({ maxFileBytes: Limit, maxFiles: Limit, maxDepth: Limit, maxTrashBytes: Limit })
    .partial()
    .optional(),
});

export const ExtraFolderSchema = z.object({ folder: z.string(), name: z.string() });

const StoredTerminalSchema = z.object({
  id: z.string(),
  number: z.int(),
  owner: z.string().optional(),
  /** Runs instead of a shell, and only once. */
  program: z.array(z.string()).optional(),
  size: TerminalSizeSchema,
  shell: z.object({ id: z.string(), pid: z.int() }).optional(),
  /** Kept only while the sandbox is paused or the service is away. */
  screen: z.string().optional(),
});

const StoredCheckpointSchema = z.object({
  label: z.string(),
  id: z.string(),
  createdAt: z.number(),
  /** The shells that ran in it. */
  terminals: z.array(StoredTerminalSchema),
});

const StoredDevContainerSchema = DevContainerSchema.extend({
  /** The settings, once they are merged with the image's own. */
  resolved: SettingsSchema.pick({ ports: true, steps: true })
    .extend({
      variables: z.record(z.string(), z.string()),
      /** What was left out of the image's. */
      notes: z.array(z.string()),
      /** How many of the steps that run only once have succeeded. */
      stepsDone: z.int(),
      /** Names the start of the container for which the other steps last ran. */
      lastStart: z.string().optional(),
    })
    .optional(),
});

/** All of a secret but its value. */
const StoredSecretSchema = z.object({
  /** Names this value of it. */
  id: z.string(),
  name: z.string(),
  hosts: z.array(z.string()),
  placeholder: z.string(),
  /** A short, slow hash, by which the value is known when a client brings it again. */
  mark: z.string(),
});

const StoredAuthoritySchema = z.object({ certificate: z.string(), key: z.string() });

export const AgentSchema = z.object({ title: z.string() });

const SandboxRecordSchema = z.object({
  identity: z.string(),
  name: z.string(),
  provider: z.string(),
  options: ProviderOptionsSchema,
  id: z.string().optional(),
  /** The variables that named its provider's server at its boot. An older record gets them when it is next found. */
  endpoint: z.record(z.string(), z.string()).optional(),
  /** A salted hash of the key that it was last seen with. To another account's key, it only seems absent. */
  keyMark: z.string().optional(),
  /**
   * Each is stored before the step that it names. A record that is not `ready`, and that nobody is working
   * on, is a tombstone: `creating` and `deleting` owe the delete, and `deleted` owes only our own files.
   */
  phase: z.enum(['creating', 'ready', 'deleting', 'deleted']),
  /** Somebody else made it, and it carries their identity, or none. */
  adopted: z.object({ identity: z.string().optional() }).optional(),
  /** The label of the template that it was made from. */
  template: z.string().optional(),
  /** The coding agent that it was made for. Its network list is then its own, and not shared with its folder. */
  agent: AgentSchema.optional(),
  devContainer: StoredDevContainerSchema.optional(),
  createdAt: z.number(),
  isolated: z.boolean(),
  isolation: z.string(),
  sync: SyncOptionsSchema.optional(),
  extraFolders: z.array(ExtraFolderSchema).optional(),
  transport: z.enum(['auto', 'base64']),
  disabledCapabilities: z.array(z.enum(CAPABILITIES)),
  idleMinutes: z.number(),
  allowedHosts: z.array(z.string()),
  variables: z.record(z.string(), z.string()).optional(),
  secrets: z.array(StoredSecretSchema).optional(),
  /** Signs for the hosts of its secrets. Programs that run go on trusting it after the service has restarted. */
  authority: StoredAuthoritySchema.optional(),
  /** Its screen is on, at this size. */
  screen: z.object({ width: Dimension, height: Dimension }).optional(),
  checkpoints: z.array(StoredCheckpointSchema),
  /** A rollback may have left a second sandbox with this identity. The one with `id` is the true one. */
  replacing: z.boolean().optional(),
  /** What marks its processes, if not its identity. A fork's were started by the original. */
  tree: z.string().optional(),
  terminals: z.array(StoredTerminalSchema),
  /** Process groups that a destroy has suspended, in order, so that they are continued even after a crash. */
  suspended: z.array(z.int()),
});

export type ExtraFolder = z.infer<typeof ExtraFolderSchema>;
export type StoredTerminal = z.infer<typeof StoredTerminalSchema>;
export type StoredCheckpoint = z.infer<typeof StoredCheckpointSchema>;
export type StoredDevContainer = z.infer<typeof StoredDevContainerSchema>;
export type StoredSecret = z.infer<typeof StoredSecretSchema>;
export type StoredAuthority = z.infer<typeof StoredAuthoritySchema>;
export type SandboxRecord = z.infer<typeof SandboxRecordSchema>;

/** Returns the fields to replace, given the record as it is by the time of the change. */
export type RecordChange = (record: Readonly<SandboxRecord>) => Partial<SandboxRecord>;

export const RECORD_FILE = 'record.json';
export const RECORD_FORMAT: StoredFormat<SandboxRecord> = { version: 1, schema: SandboxRecordSchema };
