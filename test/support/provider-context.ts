import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Operation, Provider, ProviderContext, SandboxRef } from '../../extension/sandbox/provider';

const DIST = path.resolve(import.meta.dirname, '../../dist');

export interface TestContext extends ProviderContext {
  /** A ref as the service would store it before `create`, with a folder of its own. */
  newRef(provider: Provider, options?: SandboxRef['options']): SandboxRef;
  /** Removes the temporary folder. Destroy its sandboxes first. */
  dispose(): void;
}

/** What the service hands a provider, over a temporary folder and the built `dist`. Nobody answers questions. */
export function providerContext(overrides: Partial<ProviderContext> = {}): TestContext {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), 'sandpiper-test-')));
  return {
    bundles: path.join(DIST, 'service'),
    installation: () => DIST,
    folder: path.join(home, 'provider'),
    environment: () => ({ PATH: process.env.PATH, LANG: 'C.UTF-8' }),
    ask: async () => undefined,
    warn: () => undefined,
    openPage: async () => undefined,
    ...overrides,
    newRef(provider, options = {}) {
      const identity = randomUUID();
      const folder = path.join(home, 'sandboxes', identity);
      mkdirSync(folder, { recursive: true });
      return {
        identity,
        name: `test-${identity.slice(0, 8)}`,
        options: provider.resolveOptions(options),
        folder,
      };
    },
    dispose: () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }),
  };
}

/** An operation that keeps its log in `lines`. */
export function operation(signal = new AbortController().signal): Operation & { lines: string[] } {
  const lines = [];
  return { signal, lines, progress: () => undefined, log: (line) => lines.push(line) };
}
