// The part of a devcontainer.json that applies inside a sandbox. It has no field for anything else.
import * as z from 'zod';
import { isWorkspacePath } from '../../sandbox/paths';

/** In the order in which they run. */
export const CREATE_STAGES = ['onCreateCommand', 'updateContentCommand', 'postCreateCommand'] as const;
export const STAGES = [...CREATE_STAGES, 'postStartCommand', 'postAttachCommand'] as const;
export type Stage = (typeof STAGES)[number];

/** Each takes a port on this computer's loopback. */
export const MOST_PORTS = 20;

export const Text = z.string().refine((text) => !text.includes('\0'), 'it must not hold a NUL character');
export const VariableName = z.string().regex(/^[a-z_][\w.-]*$/i, 'it is not the name of a variable');
export const User = z.string().regex(/^\w[\w.-]*(:\w[\w.-]*)?$/, 'it must be the name or number of a user');
export const Target = z.string().regex(/^\w[\w.-]*$/, 'it must be the name of a stage');
const FolderPath = z.string().refine(isWorkspacePath);

/** Its commands run side by side. */
const StepSchema = z.object({
  stage: z.enum(STAGES),
  commands: z.array(z.object({ label: z.string().optional(), argv: z.array(Text) })),
});

export const SettingsSchema = z.object({
  containerUser: User.optional(),
  remoteUser: User.optional(),
  containerEnv: z.record(VariableName, Text),
  remoteEnv: z.record(VariableName, Text.nullable()),
  ports: z.array(z.int().min(1).max(65535)).max(MOST_PORTS),
  steps: z.array(StepSchema),
});

const BuildSchema = z.object({
  dockerfile: FolderPath,
  context: FolderPath,
  args: z.record(VariableName, Text),
  target: Target.optional(),
});

export const DevContainerSchema = z.object({
  /** The devcontainer.json or the Dockerfile, relative to the synced folder. */
  file: FolderPath,
  source: z.union([z.object({ image: z.string() }), BuildSchema]),
  settings: SettingsSchema,
});

export type Step = z.infer<typeof StepSchema>;
export type Settings = z.infer<typeof SettingsSchema>;
export type BuildSource = z.infer<typeof BuildSchema>;
export type DevContainer = z.infer<typeof DevContainerSchema>;
