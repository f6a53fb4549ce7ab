// Secrets that a sandbox can use but not read. It holds a placeholder, which the proxy replaces on the way out.
import * as z from 'zod';
import { call, text, texts, variables } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { StoredSecret } from '../../contract/record';
import type { SandboxContext } from '../../contract/sandbox-context';
import { SecretRequestSchema, type SecretRequest } from '../../contract/secret-request';
import { checkSecret } from './request';
import { SandboxSecrets } from './sandbox-secrets';
import { Values } from './values';

export type { SandboxSecrets } from './sandbox-secrets';
export type { Substitution } from './substitution';

type Listener = (sandbox: SandboxContext) => Promise<void>;

export function secretsFeature(service: Pick<ServiceContext, 'sandbox' | 'sandboxes' | 'perSandbox'>) {
  const values = new Values();
  const listeners: Listener[] = [];
  const parts = service.perSandbox((sandbox) => new SandboxSecrets(sandbox, values, release));

  function release(secrets: readonly StoredSecret[]): void {
    const inUse = service.sandboxes.flatMap(({ gone, record }) => (gone ? [] : (record.secrets ?? [])));
    for (const secret of secrets) if (!inUse.some(({ id }) => id === secret.id)) values.forget(secret);
  }

  function restore(valueOf: (secret: StoredSecret) => string | undefined): void {
    for (const sandbox of service.sandboxes) {
      for (const secret of parts.of(sandbox).all)
        if (values.restore(secret, valueOf(secret))) sandbox.changed();
    }
  }

  async function change<T>(sandbox: SandboxContext, work: (part: SandboxSecrets) => Promise<T>): Promise<T> {
    try {
      return await work(parts.of(sandbox));
    } finally {
      for (const listener of listeners) await listener(sandbox);
      sandbox.changed();
    }
  }

  async function add(name: string, requests: SecretRequest[]): Promise<string[]> {
    const sandbox = service.sandbox(name);
    const checked = requests.map(checkSecret);
    await sandbox.require('secrets', 'keep a secret from its programs');
    return change(sandbox, async (part) => {
      const ids = [];
      for (const request of checked) ids.push(await part.add(request));
      return ids;
    });
  }

  const feature = {
    calls: {
      /** Returns their ids. Their hosts are allowed for as long as the sandbox has them. */
      addSecrets: call([text, z.array(SecretRequestSchema)], ([name, requests]) => add(name, requests)),
      removeSecrets: call([text, texts], ([name, names]) =>
        change(service.sandbox(name), (part) => part.remove(names)),
      ),
      /** Gives a service that has restarted the values again, by their ids. */
      restoreSecrets: call([variables], ([byId]) => restore(({ id }) => byId[id]), { background: true }),
    },
    didConnect: ({ hello }) => restore(({ name }) => hello?.environment[name]),
  } satisfies Feature;
  return {
    ...feature,
    add,
    check: checkSecret,
    of: (sandbox: SandboxContext) => parts.of(sandbox),
    onDidChange: (listener: Listener) => void listeners.push(listener),
  };
}

export type SecretsFeature = ReturnType<typeof secretsFeature>;
