import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { createV86Provider } from '../../extension/providers/v86/provider';
import type { ProviderContext, ProviderOptions, Sandbox, SandboxRef } from '../../extension/sandbox/provider';
import { run } from './processes';
import { operation, providerContext } from './provider-context';
import { warmProviderFolder } from './warm-home';

export const V86_CAPABILITIES = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'persistentTerminals',
  'reconnect',
  'pause',
  'checkpoint',
  'templates',
  'ports',
  'network',
  'secrets',
] as const;

export const DISK_FULL = Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });

/** Watches a method of every open file, until the test ends. */
export async function spyOnFiles(method: 'write' | 'datasync') {
  const file = await open(import.meta.filename);
  await file.close();
  const spy = vi.spyOn(Object.getPrototypeOf(file), method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/** Runs a script with bash. Gives its output, and throws unless it succeeds. */
export async function sh(sandbox: Sandbox, script: string) {
  const { stdout, stderr, end } = await run(sandbox, ['bash', '-c', script]);
  expect(end, `${script}\n${stderr}`).toEqual({ kind: 'exit', code: 0 });
  return String(stdout);
}

/** Waits for the link to close, and gives the reason. */
export async function closing(sandbox: Sandbox) {
  if (!sandbox.closed.aborted) await once(sandbox.closed, 'abort');
  return sandbox.closed.reason.message;
}

/** The real provider, with what `npm run build` made, and a data folder of its own. */
export class V86Bench {
  readonly log: string[] = [];
  readonly context;
  provider;
  readonly #refs: SandboxRef[] = [];

  constructor(overrides: Partial<ProviderContext> = {}) {
    this.context = providerContext(overrides);
    this.provider = createV86Provider(this.context);
  }

  /** As after a user's first boot, which makes later ones quick. */
  warmed() {
    warmProviderFolder(this.context.folder);
    return this;
  }

  operation(signal?: AbortSignal) {
    return { ...operation(signal), log: (line: string) => void this.log.push(line) };
  }

  newRef(options: ProviderOptions = {}) {
    const ref = this.context.newRef(this.provider, options);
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
    this.context.dispose();
  }
}
