import * as z from 'zod';
import { DevContainerSchema } from '../../../client/dev-container/model';
import { CAPABILITIES } from '../../../sandbox/capabilities';
import type { Provider, ProviderOptions } from '../../../sandbox/provider';
import { flag, text, texts, variables } from '../../contract/calls';
import {
  AgentSchema,
  ExtraFolderSchema,
  ProviderOptionsSchema,
  SyncOptionsSchema,
} from '../../contract/record';
import { type SecretRequest, SecretRequestSchema } from '../../contract/secret-request';

export const BootRequestSchema = z
  .object({
    /** By default, a free name made from the folder's. */
    name: text,
    /** Without `name`, a free one is made from these words instead. */
    namedAfter: text,
    /** The coding agent that it is for. */
    agent: AgentSchema,
    /** By default the existing sandbox's, or `v86`. */
    provider: text,
    /** Asked for by name: they are refused if the sandbox exists with others. */
    options: ProviderOptionsSchema,
    /** From settings: they apply to a new sandbox only. */
    defaults: ProviderOptionsSchema,
    sync: SyncOptionsSchema.partial({ mode: true, watch: true }),
    /** Copied beside the workspace, by default under their own names. Nothing comes back from them. */
    extraFolders: z.array(ExtraFolderSchema.partial({ name: true })),
    transport: z.enum(['auto', 'base64']),
    disabledCapabilities: z.array(z.enum(CAPABILITIES)),
    /** 0 never pauses. */
    idleMinutes: z.number().nonnegative(),
    /** The start of its network list. */
    allowedHosts: texts,
    /** These two are added to a sandbox that exists. */
    variables,
    secrets: z.array(SecretRequestSchema),
    /** Refuses to make a sandbox that would not be isolated. */
    onlyIsolated: flag,
    /** Plants decoys, and follows its commands. It must be new, isolated and in `review` mode. */
    inspect: flag,
    /** An existing sandbox must also match the idle time, the network list, the extra folders and sync's includes and limits. */
    exact: flag,
    /** Takes on this existing sandbox of the provider's instead of creating one. */
    adopt: text,
    /** The label of a template to start from. It decides the provider. */
    from: text,
    /** What the synced folder describes. A client sends a build only once the user has agreed to it. */
    devContainer: DevContainerSchema,
  })
  .partial();

export type BootRequest = z.infer<typeof BootRequestSchema>;

/** What a boot needs features for, to make sense of its request. */
export interface BootResolvers {
  /** The real path of a folder that may be synced. */
  folder: (given: string) => Promise<string>;
  /** Throws `usage` for one that cannot be used. */
  secret: (given: SecretRequest) => SecretRequest;
  addSecrets: (sandbox: string, secrets: SecretRequest[]) => Promise<unknown>;
  setVariables: (sandbox: string, variables: Record<string, string>) => Promise<void>;
  beginInspection: (sandbox: string) => Promise<void>;
  /** Throws if the request asks for something that the template has decided otherwise. */
  template: (label: string, request: BootRequest) => BootTemplate;
  /** How a sandbox is created whose record names a dev container. */
  devContainer: (provider: Provider) => Provider['create'];
}

export interface BootTemplate {
  label: string;
  provider: string;
  options: ProviderOptions;
  isolated: boolean;
  creatorFor: (provider: Provider) => Provider['create'];
}
