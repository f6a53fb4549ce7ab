import type { Operation, Provider, SandboxRef } from '../../sandbox/provider';
import { negotiateCapabilities } from '../capabilities/negotiate';
import { offeredCapabilities } from '../capabilities/snapshot';
import type { SandboxRecord } from '../contract/record';
import type { Disposable, SandboxSession } from '../contract/session';

/** A session as its controller holds it. */
export interface OwnedSession extends SandboxSession {
  readonly openedAt: number;
  own(resource: Disposable): void;
  /** Disposes of what it owns, the newest first, and so of the connection last. Never rejects. */
  dispose(): Promise<void>;
}

interface SessionTarget {
  readonly provider: Provider;
  readonly ref: SandboxRef;
  readonly record: Pick<SandboxRecord, 'options' | 'disabledCapabilities' | 'transport'>;
  attempt(what: string, step: () => unknown): Promise<unknown>;
}

export async function openSession(
  target: SessionTarget,
  operation: Operation,
  rewound: boolean,
): Promise<OwnedSession> {
  const { provider, record } = target;
  const traits = await provider.traits(record.options);
  const sandbox = await provider.connect(target.ref, operation);
  const owned: Disposable[] = [{ dispose: () => sandbox.close() }];
  const dispose = async () => {
    for (const resource of owned.splice(0).reverse())
      await target.attempt('close the link', () => resource.dispose());
  };
  try {
    const { close, ...negotiated } = await negotiateCapabilities(sandbox, {
      declared: offeredCapabilities(traits),
      disabled: record.disabledCapabilities,
      transport: record.transport,
      signal: operation.signal,
    });
    owned.push({ dispose: close });
    const own = (resource: Disposable) => void owned.push(resource);
    return { ...negotiated, sandbox, rewound, openedAt: Date.now(), own, dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}
