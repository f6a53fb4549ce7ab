import { onTestFinished } from 'vitest';
import type { Capability } from '../../../extension/sandbox/capabilities';
import type { Provider, ProviderContext, Sandbox, SandboxRef } from '../../../extension/sandbox/provider';
import { sh } from '../../support/processes';
import { operation, providerContext, type TestContext } from '../../support/provider-context';

export interface Subject {
  /** What the provider's `traits` must say. It is stated here because it decides which tests there are. */
  capabilities: readonly Capability[];
  isolated: boolean;
  /** The sandbox is a stand-in's, on this computer, so there is no isolation to test. */
  standIn?: boolean;
  /** A second variant of a provider, whose file access is that of the first, and is tested there. */
  sameFiles?: boolean;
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

/** The sandbox that the tests share. */
export class Fixture {
  provider: Provider;
  ref: SandboxRef;
  private context: TestContext;
  private setup: Setup;
  private link: Sandbox | undefined;
  private folders = 0;

  constructor(private readonly subject: Subject) {}

  can(capability: Capability) {
    return this.subject.capabilities.includes(capability);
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
    }
    return this.link;
  }

  async disconnect() {
    await this.link?.close();
  }

  /** An empty folder for one test, and a way to start processes in it that end with the test. */
  async workspace() {
    const sandbox = await this.sandbox();
    const cwd = `test-${++this.folders}`;
    await sh(sandbox, `mkdir ${cwd}`);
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
