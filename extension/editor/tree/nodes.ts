// The rows of the Sandboxes tree. They are also what its menus pass to commands.
import type {
  CheckpointInfo,
  PortInfo,
  SandboxInfo,
  SecretInfo,
  TerminalInfo,
  Tombstone,
} from '../../client/api';
import type { Capability } from '../../sandbox/capabilities';

export type Node =
  | ({ sandbox: SandboxInfo } & (
      | { kind: 'sandbox' | 'sync' | 'details' | 'isolation' | 'transport' }
      | { kind: 'capability'; capability: Capability }
      | { kind: 'disk'; bytes: number }
      | { kind: 'extraFolder'; name: string; folder: string }
      | { kind: 'network' | 'screen' }
      | { kind: 'secret'; secret: SecretInfo }
      | { kind: 'port'; port: PortInfo }
      | { kind: 'checkpoint'; checkpoint: CheckpointInfo }
      | { kind: 'terminal'; terminal: TerminalInfo }
      | { kind: 'folder' | 'file'; path: string }
      | { kind: 'note'; id: string; text: string }
    ))
  | { kind: 'tombstone'; tombstone: Tombstone }
  | { kind: 'disconnected'; text: string };

export function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'kind' in value;
}
