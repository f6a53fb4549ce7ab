import * as z from 'zod';
import { call, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { SandboxContext } from '../../contract/sandbox-context';
import type { SandboxSession } from '../../contract/session';
import { Ports } from './ports';

const port = z.int().min(1).max(65535);

export function portsFeature(service: Pick<ServiceContext, 'clients' | 'sandbox' | 'perSandbox'>) {
  const hasWindow = () => service.clients.window !== undefined;
  const parts = service.perSandbox((sandbox) => new Ports(sandbox, hasWindow));

  async function awake(name: string) {
    const sandbox = service.sandbox(name);
    await sandbox.require('ports', 'forward ports');
    return { ports: parts.of(sandbox), session: await sandbox.use() };
  }

  const feature = {
    calls: {
      ports: call([text], async ([name]) => {
        const { ports, session } = await awake(name);
        await ports.look(session);
        return ports.info.ports;
      }),
      /** Returns where the port can be opened, and a sentence on who can reach it there. */
      forwardPort: call(
        [text, port, z.object({ localPort: port }).optional()],
        async ([name, number, wish]) => {
          const { ports, session } = await awake(name);
          return ports.forward(session, number, wish?.localPort);
        },
      ),
      closePort: call([text, port], ([name, number]) => parts.named(name).close(number)),
    },
  } satisfies Feature;
  return {
    ...feature,
    forward: (sandbox: SandboxContext, session: SandboxSession, number: number) =>
      parts.of(sandbox).forward(session, number),
  };
}

export type PortsFeature = ReturnType<typeof portsFeature>;
