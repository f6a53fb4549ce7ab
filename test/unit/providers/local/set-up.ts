import { chmodSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { createLocalProvider } from '../../../../extension/providers/local/provider';
import { temporaryFolder } from '../../../support/folders';
import { operation, providerContext } from '../../../support/provider-context';

/** Overrides for a build that came with no bubblewrap. */
export const NOTHING_SHIPPED = { installation: () => '/nonexistent' };

export function setUp(options = {}, variables = {}, overrides = {}) {
  const environment = { PATH: process.env.PATH, ...variables };
  const context = providerContext({ environment: () => environment, ...overrides });
  const provider = createLocalProvider(context);
  const ref = context.newRef(provider, options);
  onTestFinished(async () => {
    await provider.destroy(ref);
    await provider.finish();
    context.dispose();
  });
  const connect = () => provider.connect(ref, operation());
  const booting = operation();
  const boot = async () => {
    ref.id = await provider.create(ref, booting);
    return connect();
  };
  return { context, environment, provider, ref, connect, boot, log: booting.lines };
}

/** A folder of scripts and other files. Whatever is in a `bin` can be run. */
export function programs(files: Record<string, string>) {
  const folder = temporaryFolder(files);
  for (const name of Object.keys(files))
    if (/(bin|shims)\//.test(name)) chmodSync(path.join(folder, name), 0o755);
  return folder;
}
