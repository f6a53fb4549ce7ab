import { onTestFinished } from 'vitest';
import { createShellFiles } from '../../../extension/files/shell/shell-files';
import type { Capability } from '../../../extension/sandbox/capabilities';
import type { Provider, ProviderContext, Sandbox, SandboxRef } from '../../../extension/sandbox/provider';
import { negotiateCapabilities } from '../../../extension/service/capabilities/negotiate';
import { sh } from '../../support/processes';
import { operation, providerContext, type TestContext } from '../../support/provider-context';

export interface Subject {
  /** What the provider's `traits` must say. It is stated here because it decides which tests there are. */
  capabilities: readonly Capability[];
  /** What its link has, if that is less. */
  only?: readonly Capability[];
  isolated: boolean;
  /** The sandbox is a stand-in's, on this computer, so there is no isolation to test. */
  standIn?: boolean;
  /** Although it counts as isolated, its ports are this computer's, and can be dialled. */
  sharesLoopback?: boolean;
  /** A second variant of a provider, whose file access is that of the first, and is tested there. */
  sameFiles?: boolean;
  /** It runs over base64 beside its native transport even when the run is not thorough. */
  bothTransports?: boolean;
  /** It differs from another variant in nothing that base64 uses. */
  nativeOnly?: boolean;
  /** It has Python, and its native transport hides temporary files from watchers. */
  watched?: boolean;
  /** Its screen is tested: with the programs that it has, or after they are installed from a mirror. */
  screen?: 'present' | 'installed' | false;
  /** Its pause keeps files and not memory, so the sandbox is then stopped. */
  pauseStops?: boolean;
  /** Called once. To change the context, spread it. `dispose` is called after the sandbox is destroyed. */
  setup(context: ProviderContext): Setup | Promise<Setup>;
}

interface Setup {
  provider: Provider;
  options?: SandboxRef['options'];
  dispose?(): unknown;
}

/** Set on this computer before the sandbox is made, to show that it does not get in. */
export const HOST_VARIABLE = 'SANDPIPER_CONFORMANCE_HOST_VALUE';

/** Where a provider lacks one of these, the service stands in for it. */
const RELAYED: readonly Capability[] = ['duplexCommands', 'streamingOutput'];

/** The sandbox that the tests share. */
export class Fixture {
  provider: Provider;
  ref: SandboxRef;
  private context: TestContext;
  private setup: Setup;
  private link: Sandbox | undefined;
  private readonly madeForLink = new Map();
  private readonly emptyFolders: string[] = [];
  private batches = 0;

  constructor(readonly subject: Subject) {}

  can(capability: Capability) {
    return (this.subject.only ?? this.subject.capabilities).includes(capability);
  }

  get needsRelay() {
    return !RELAYED.every((capability) => this.can(capability));
  }

  /** The link as the service hands it to users, with polled output and staged input. */
  negotiated(transport: 'auto' | 'base64') {
    const request = {
      declared: this.subject.capabilities,
      disabled: [],
      transport,
      signal: operation().signal,
    };
    return this.onceForLink(transport, (sandbox) => negotiateCapabilities(sandbox, request));
  }

  /** The base64 transport, which keeps a shell open. */
  shellFiles() {
    return this.onceForLink('shell files', createShellFiles);
  }

  private async onceForLink<T>(name: string, make: (sandbox: Sandbox) => T | Promise<T>): Promise<T> {
    const sandbox = await this.sandbox();
    if (!this.madeForLink.has(name)) this.madeForLink.set(name, make(sandbox));
    return this.madeForLink.get(name);
  }

  /** For the tests of commands: programs start as users' programs do. */
  get relayed(): Pick<Fixture, 'can' | 'sandbox' | 'workspace'> {
    if (!this.needsRelay) return this;
    const sandbox = async () => {
      const { spawn } = await this.negotiated('auto');
      return { ...(await this.sandbox()), spawn };
    };
    return {
      can: (capability) => RELAYED.includes(capability) || this.can(capability),
      sandbox,
      workspace: async () => this.workspace(await sandbox()),
    };
  }

  async start() {
    process.env[HOST_VARIABLE] = 'from the host';
    this.context = providerContext();
    const environment = () => ({ ...this.context.environment(), [HOST_VARIABLE]: 'from the host' });
    this.setup = await this.subject.setup({ ...this.context, environment });
    this.provider = this.setup.provider;
    this.ref = this.newRef();
    this.ref.id = await this.provider.create(this.ref, operation());
  }

  newRef() {
    return this.context.newRef(this.provider, this.setup.options);
  }

  /** The open link, or a new one. */
  async sandbox() {
    if (!this.link || this.link.closed.aborted) {
      await this.provider.start(this.ref, operation());
      this.link = await this.provider.connect(this.ref, operation());
      this.madeForLink.clear();
    }
    return this.link;
  }

  async disconnect() {
    await this.link?.close();
  }

  /** An empty folder for one test, and a way to start processes in it that end with the test. */
  async workspace(given?: Sandbox) {
    const sandbox = given ?? (await this.sandbox());
    const cwd = await this.emptyFolder();
    const spawn = async (script: string, request = {}) => {
      const process = await sandbox.spawn({ argv: ['sh', '-c', script], cwd, ...request });
      onTestFinished(async () => {
        if (!sandbox.closed.aborted) await process.signal('SIGKILL');
        process.dispose();
      });
      return process;
    };
    return { sandbox, cwd, spawn };
  }

  /** They are made in batches, since starting a command is what most providers are slow at. */
  private async emptyFolder() {
    if (this.emptyFolders.length === 0) {
      const batch = ++this.batches;
      const names = Array.from({ length: 40 }, (_, index) => `test-${batch}-${index}`);
      await sh(await this.sandbox(), `mkdir ${names.join(' ')}`);
      this.emptyFolders.push(...names);
    }
    return this.emptyFolders.shift();
  }

  async states(ref = this.ref) {
    return (await this.provider.find(ref)).map(({ state }) => state);
  }

  async dispose() {
    try {
      await this.disconnect();
      for (const { id } of this.ref ? await this.provider.find(this.ref) : []) {
        await this.provider.destroy({ ...this.ref, id });
      }
    } finally {
      await this.setup?.dispose?.();
      this.context.dispose();
      delete process.env[HOST_VARIABLE];
    }
  }
}
