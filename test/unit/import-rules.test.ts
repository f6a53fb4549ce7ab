import path from 'node:path';
import { build } from 'esbuild';
import { ESLint, Linter } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, test } from 'vitest';
import { NODE_BUNDLE } from '../../scripts/bundle-options.mjs';
import { cycles } from '../../scripts/lint-cycles.mjs';
import { layers } from '../../scripts/lint-layers.mjs';

const ROOT = path.resolve(import.meta.dirname, '../..');

/** What a rule says if this were the text of one of the project's files. */
function lint(rule: 'cycles' | 'layers', file: string, code: string) {
  const config = {
    files: ['**/*.ts'],
    languageOptions: { parser: typescript.parser },
    plugins: { sandpiper: { rules: { cycles, layers } } },
    rules: { [`sandpiper/${rule}`]: 'error' },
  };
  const problems = new Linter({ cwd: ROOT }).verify(code, config, path.join(ROOT, 'extension', file));
  return problems.map(({ message }) => message);
}

const GIT = 'service/features/git/index.ts';

test.each([
  [GIT, "import { SandboxController } from '../../sandbox/controller'", "the service's core"],
  [GIT, "import type { Lock } from '../../sandbox/controller'", "the service's core"],
  [GIT, "type Lock = import('../../sandbox/controller').Lock", "the service's core"],
  [GIT, "await import('../../sandbox/operations/destroy')", "the service's core"],
  [GIT, "export * from '../../registry/registry'", "the service's core"],
  [GIT, "import type { Features } from '../../features'", "the service's core"],
  [GIT, "import type { SyncedFolder } from '../sync/synced-folder'", 'only its index'],
  ['service/contract/part.ts', "export * from '../sandbox/controller'", "the service's core"],
  ['service/server/server.ts', "import { gitFeature } from '../features/git'", 'no feature by name'],
  ['service/server/server.ts', "import type { Features } from '../features'", 'only contract/'],
  ['service/sandbox/calls.ts', "import { gitFeature } from '../features/git'", 'no feature by name'],
  ['client/api.ts', "import { type ServiceCalls } from '../service/features'", 'import type'],
  ['cli/exec.ts', "import type { ServiceCalls } from '../service/features'", 'cli may not import service'],
  ['sync/plan/plan.ts', "import { scan } from '../scan/scan'", 'sync/plan may not import sync/scan'],
  ['sync/session/pass.ts', "import { FolderSync } from '../folder-sync'", 'may not import sync/folder-sync'],
])('%s may not say %s', (file, code, objection) => {
  expect(lint('layers', file, code)).toEqual([expect.stringContaining(objection)]);
});

test.each([
  [GIT, "import type { SyncFeature } from '../sync'"],
  [GIT, "import { call } from '../../contract/calls'"],
  [GIT, "import { hasCode } from '../../../sandbox/errors'"],
  ['service/features/sync/index.ts', "import { SyncedFolder } from './synced-folder'"],
  ['client/api.ts', "import type { ServiceCalls } from '../service/features'"],
])('%s may say %s', (file, code) => {
  expect([...lint('layers', file, code), ...lint('cycles', file, code)]).toEqual([]);
});

test.each([
  ['service/sandbox/state.ts', "import { displayOf } from './display'", 'state.ts → display.ts → state.ts'],
  [
    'service/sandbox/state.ts',
    "import type { Lock } from './controller'",
    'state.ts → controller.ts → state.ts',
  ],
  [
    'service/features/sync/index.ts',
    "export type * from '../git'",
    'index.ts → ../git/index.ts → ../git/context.ts → index.ts',
  ],
  [
    'service/sandbox/backoff.ts',
    "await import('./display'); await import('./context')",
    'backoff.ts → context.ts → controller.ts → backoff.ts',
  ],
])('in %s, %s closes a cycle', (file, code, chain) => {
  expect(lint('cycles', file, code)).toEqual([`Import cycle: ${chain.replaceAll('/', path.sep)}.`]);
});

test("the project's linter has both rules on", async () => {
  const { rules } = await new ESLint({ cwd: ROOT }).calculateConfigForFile(path.join(ROOT, 'extension', GIT));
  expect(rules).toMatchObject({ 'sandpiper/cycles': [2], 'sandpiper/layers': [2] });
});

test.each(['cli/main.ts', 'editor/extension.ts'])(
  'no code of the service is bundled with %s',
  async (entry) => {
    const options = { absWorkingDir: ROOT, entryPoints: [`extension/${entry}`], packages: 'external' };
    const { metafile } = await build({
      ...NODE_BUNDLE,
      ...options,
      bundle: true,
      metafile: true,
      write: false,
    });
    const inputs = Object.keys(metafile.inputs);
    expect(inputs).toContain('extension/client/service-client.ts');
    expect(inputs.filter((input) => input.startsWith('extension/service/'))).toEqual([]);
  },
);

test('the command line builds no schema before it knows its command', async () => {
  const entry = 'extension/cli/main.ts';
  const options = { absWorkingDir: ROOT, entryPoints: [entry], packages: 'external' };
  const { metafile } = await build({
    ...NODE_BUNDLE,
    ...options,
    bundle: true,
    metafile: true,
    write: false,
  });
  const loaded = new Set([entry]);
  for (const file of loaded)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind !== 'dynamic-import') loaded.add(path);
  expect(loaded).toContain('commander');
  expect(loaded).not.toContain('zod');
});
