import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { createV86Provider } from '../../extension/providers/v86/provider';
import type { ProviderContext, ProviderOptions, Sandbox, SandboxRef } from '../../extension/sandbox/provider';

export const DIST = path.resolve(import.meta.dirname, '../../dist');

/** Runs a script to its end, and gives its output. It throws unless the script succeeds. */
export async function sh(sandbox: Sandbox, script: string) {
  const process = await sandbox.spawn({ argv: ['bash', '-c', script] });
  process.stdin.end();
  const [out, errors, end] = await Promise.all([text(process.stdout), text(process.stderr), process.ended]);
  process.dispose();
  if (end.kind !== 'exit' || end.code !== 0) throw new Error(`${script}: ${JSON.stringify(end)} ${errors}`);
  return out;
}

/** The real provider, with what `npm run build` made, and a data folder of its own. */
export class V86Bench {
  readonly home = mkdtempSync(path.join(tmpdir(), 'sandpiper-v86-'));
  readonly log: string[] = [];
  readonly context: ProviderContext;
  provider;
  readonly #refs: SandboxRef[] = [];

  constructor(overrides: Partial<ProviderContext> = {}) {
    this.context = {
      bundles: path.join(DIST, 'service'),
      installation: () => DIST,
      folder: path.join(this.home, 'provider'),
      environment: () => ({}),
      ask: async () => undefined,
      openPage: async () => undefined,
      ...overrides,
    };
    this.provider = createV86Provider(this.context);
  }

  operation(signal = new AbortController().signal) {
    return { signal, progress: (_message: string) => {}, log: (line: string) => void this.log.push(line) };
  }

  newRef(options: ProviderOptions = {}): SandboxRef {
    const identity = randomUUID();
    const folder = path.join(this.home, identity);
    const ref = { identity, name: 'bench', folder, options: this.provider.resolveOptions(options) };
    this.#refs.push(ref);
    return ref;
  }

  async boot(options: ProviderOptions = {}) {
    const ref = this.newRef(options);
    ref.id = await this.provider.create(ref, this.operation());
    return { ref, sandbox: await this.provider.connect(ref, this.operation()) };
  }

  async start(ref: SandboxRef, options: ProviderOptions = {}) {
    await this.provider.start({ ...ref, options: { ...ref.options, ...options } }, this.operation());
    return this.provider.connect(ref, this.operation());
  }

  async state(ref: SandboxRef) {
    return (await this.provider.find(ref))[0]?.state ?? 'absent';
  }

  /** Forgets all that is not on the disk, as a new service would. Nothing may be running. */
  replaceProvider() {
    this.provider = createV86Provider(this.context);
  }

  async destroyAll() {
    for (const ref of this.#refs.splice(0)) await this.provider.destroy(ref);
  }

  async dispose() {
    await this.destroyAll();
    rmSync(this.home, { recursive: true, force: true });
  }
}
