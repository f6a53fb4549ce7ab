import type { ProviderContext } from '../../../sandbox/provider';
import { probeSeatbelt } from '../seatbelt/trial';
import type { Isolation, System } from './isolator';
import { NO_ISOLATOR } from './obstacles';
import { probeBubblewrap } from './probe';

export async function probeIsolation(
  context: ProviderContext,
  { platform, root }: System,
): Promise<Isolation> {
  if (platform === 'linux') return probeBubblewrap(context, root);
  return platform === 'darwin' ? probeSeatbelt(context, root) : NO_ISOLATOR;
}
